"""The optimized decoder, which turns a string into token spans."""
