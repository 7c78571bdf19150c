"""A file for each command: options in, a task called, a record out."""
