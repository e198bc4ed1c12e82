"""Posterior probabilities and n-best segmentations on the BMES trellis."""
