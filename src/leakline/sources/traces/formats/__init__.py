"""Trace exports of every format, read as `RawSpan`s. One module per format; see `registry`."""

from leakline.sources.traces.formats.format import DamageError, Format
from leakline.sources.traces.formats.pages import Sequels
from leakline.sources.traces.formats.reading import read_part, read_traces, spans_in

__all__ = ["DamageError", "Format", "Sequels", "read_part", "read_traces", "spans_in"]
