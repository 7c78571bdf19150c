"""The limits of size that every command shares."""

HIGHEST_RATE = 384_000
MOST_CHANNELS = 1024
