"""Convert the token spans of a text to results: Python objects, text formats and Arrow arrays."""
