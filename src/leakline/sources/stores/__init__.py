"""Memory stores: their schema layers, their retrieval paths, and the prober that joins the two.

`engine` says what an engine provides and `registry` finds the one for a target. `sqlite`,
`postgres` and `http` are the read-only access that engines share.
"""
