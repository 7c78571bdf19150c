"""Sparse solvers, one to a file."""
