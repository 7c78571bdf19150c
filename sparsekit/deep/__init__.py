"""The deep coder: what it hears, how it runs, and how it is fitted."""
