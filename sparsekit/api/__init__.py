"""Each command as a function on arrays."""
