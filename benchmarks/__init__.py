"""Benchmarks of hmmseg against other segmenters. docs/benchmarks.md explains how to run them."""
