"""The kinds of NPZ that sparsekit stores, and the migrations of their older versions."""
