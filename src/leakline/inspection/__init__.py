"""`leakline inspect`: shows how a sample of traces is read, and how to close its gaps.

Its output has only attribute names and counts, never an attribute's value.
"""
