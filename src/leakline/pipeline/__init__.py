"""The one pipeline under every front end, in three pure stages.

`intake` works on each span or row, `tracing` on each trace, and `judge` on each key.
"""
