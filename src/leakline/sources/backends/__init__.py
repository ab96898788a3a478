"""Traces read straight from where a team keeps them. One module per backend; see `registry`."""
