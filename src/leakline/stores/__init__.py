"""The import path that plug-ins for memory engines use. The code is in `sources.stores`."""
