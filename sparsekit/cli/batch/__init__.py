"""Plan a batch, run it here or elsewhere, and tell how it went."""
