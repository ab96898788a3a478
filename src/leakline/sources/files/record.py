"""What every layout of file is reduced to."""

from typing import Any

from msgspec import Struct


class Record(Struct, frozen=True, gc=False):
    line: int
    """Where it starts, counted from 1. In Parquet, the number of the row."""
    value: Any
    """A dict, unless the caller brought its own decoder."""
