"""Dictionary learners, one to a file."""
