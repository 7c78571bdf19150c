"""The jobs: blocks of samples in, blocks of samples or findings out."""
