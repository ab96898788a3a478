"""Reads the world (files, traces, trace backends and memory stores) and yields observations."""
