"""The commands, with their shared options, batch runner and messages."""
