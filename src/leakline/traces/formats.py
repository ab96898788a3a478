"""What a package needs to add a trace format (see docs/reference/formats.md)."""

from leakline.sources.traces.formats import DamageError, Format

__all__ = ["DamageError", "Format"]
