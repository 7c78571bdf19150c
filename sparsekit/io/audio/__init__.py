"""The one audio reader and the one audio writer, with what each container needs."""
