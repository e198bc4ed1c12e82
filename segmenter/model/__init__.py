"""The segmentation model: its counts, smoothing, weights, file format and score table."""
