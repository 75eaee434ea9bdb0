"""The offline joint search: a hidden Markov model over candidate positions for a whole walk."""
