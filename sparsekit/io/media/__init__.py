"""Every format but WAV, FLAC and AIFF, through FFmpeg's libraries. It is imported only when needed."""
