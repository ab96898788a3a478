"""The import path that plug-ins for trace formats use. The code is in `sources.traces`."""
