"""From observations to findings, in the same way under every front end.

`intake` turns observations into facts. `ingest` appends them to a store, `evaluation` judges the
units that they can affect, and `recording` turns the result into findings. `runs` does that once
for `scan`, `audit` and Spark, and `monitor` continuously for the server and the sensor.
"""
