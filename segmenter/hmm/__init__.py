"""Hidden Markov model algorithms on arrays, independent of any language."""
