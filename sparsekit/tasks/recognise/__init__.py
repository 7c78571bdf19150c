"""Learn to recognise words, as a hybrid of a deep coder and a hidden Markov model, and transcribe."""
