"""Figures that describe dictionaries and signals."""
