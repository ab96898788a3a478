"""Reads memory stores and tests their retrieval.

A store has two sides. Its *schema layer* is the database underneath, which gives every row with its
true owner. Its *retrieval path* is the search that the application calls, whose filter may be
broken. `prober` compares the two. `engine` defines what each kind of store must provide, and
`registry` finds the engine for a path, URL or client. `sqlite`, `postgres` and `http` give the
engines read-only access.
"""
