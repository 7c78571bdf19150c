"""Learners whose atoms are the weights of a one-layer network. They share the loop in `descent`."""
