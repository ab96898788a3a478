"""The limits on input, each far above real use. docs/reference/formats.md states them."""

MIB = 2**20

RECORD_BYTES = 128 * MIB
"""One record that cannot be split: a row, a span, or a trace kept as one document."""

RECORD_VALUES = 5_000_000
"""Values in one record. Tiny ones take some thirty times their size once decoded."""

NESTING = 100
"""Levels of arrays and objects in one record."""

EXPANSION = 500
"""How many times its own size a compressed file may grow, once past `EXPANSION_FLOOR`."""

EXPANSION_FLOOR = 64 * MIB

WHOLE_BYTES = 8 * MIB
"""Longer lines, documents and requests are read piece by piece."""

TOO_LARGE = f"it is larger than {RECORD_BYTES // MIB} MiB"
TOO_MANY = f"it holds more than {RECORD_VALUES:,} values"
TOO_DEEP = f"it is nested more than {NESTING} levels deep"
TOO_COMPRESSED = f"it grows to more than {EXPANSION} times its size"


def most_values(json: str) -> int:
    """No fewer than the values in this JSON, counted without decoding it."""
    return sum(map(json.count, ",[{"))


def too_many_values(json: str) -> bool:
    return len(json) > RECORD_VALUES and most_values(json) > RECORD_VALUES


def too_compressed(packed: int, unpacked: int) -> bool:
    return unpacked > max(EXPANSION_FLOOR, packed * EXPANSION)
