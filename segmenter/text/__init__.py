"""Convert a string to the model's symbols and the constraints on their boundaries.

A *gap* is the position between two characters or symbols. Its *constraint* says whether the rules
require a word boundary there, forbid one, or let the model decide. `scanner_kernel` defines the
*units* of a text, and the *symbol* that represents each.
"""
