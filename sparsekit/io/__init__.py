"""Audio files and pipes, and the formats of dictionaries, codes and models."""
