"""Part-of-speech tagging: the tagger, its file format, its compiled table and its training."""
