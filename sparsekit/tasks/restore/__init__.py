"""Rebuild what is clipped or missing. `restoration.Restoration` is the way in."""
