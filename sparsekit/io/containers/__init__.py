"""What libsndfile leaves out or gets wrong in each kind of file, beyond the samples that it decodes."""
