"""Accuracy metrics, explanations of a segmentation, and HTML reports of both."""
