"""Write a recording as atoms, choose among them, and turn them back into audio."""
