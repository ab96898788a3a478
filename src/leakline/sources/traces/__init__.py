"""From exported spans to facts.

`formats` read files. `spans` reduces each span on its own, by the names in `dialects.toml`: its
`passages` come from attribute `values`, which `payloads` takes apart into messages and `records`.
`chains` then joins `log_records` to their spans and finds each span's caller, and `facts` says who
held and read what.
"""
