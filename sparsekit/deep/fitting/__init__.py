"""Fitting a deep coder, which alone needs torch."""
