"""From exported spans to facts.

`formats` read files. `spans` reduces each span on its own, by the names in `dialects.toml`.
`chains` then finds each span's caller in its trace, and `facts` says who held and read what.
"""
