"""`leakline inspect`: how a sample of traces is read, and what would make more of it judgeable.

It deals in attribute names and counts. No value of an attribute leaves this package.
"""
