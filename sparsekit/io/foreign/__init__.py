"""Other programs' matrices, labels and turns."""
