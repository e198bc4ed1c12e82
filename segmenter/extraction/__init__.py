"""Keyword extraction from one text, and word and term counts over many texts."""
