"""What a package needs to add a trace format (see docs/formats.md)."""

from leakline.sources.traces.formats import DamageError, Format

__all__ = ["DamageError", "Format"]
