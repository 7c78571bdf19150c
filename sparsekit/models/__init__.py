"""The types of dictionaries, codes and fitted models."""
