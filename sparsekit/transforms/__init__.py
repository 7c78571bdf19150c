"""Framing, time-frequency transforms and analytic dictionaries."""
