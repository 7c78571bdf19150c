"""Learn labels from recordings (`learning`), and give them to others (`judge`)."""
