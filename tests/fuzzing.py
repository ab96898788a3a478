"""Seeded ways to damage an input. LEAKLINE_TEST_FUZZ_ROUNDS makes the tests try for longer."""

import json
import os

ROUNDS = int(os.environ.get("LEAKLINE_TEST_FUZZ_ROUNDS", "60"))

_PIECES = [*(bytes([byte]) for byte in b"\"'{}[](),\n\\\0\xff"), b"\\ud800", b"9" * 30]
_ODD = [
    *(None, True, -1, 2**64, 1e300),
    *("", "\ud800", "{", "[1]", "1e99"),
    *([], [None], [[]], {}, {"": {}}),
]


def with_damaged_bytes(data, chance):
    """Up to three insertions, replacements or cuts."""
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([b"", chance.choice(_PIECES), chance.randbytes(1)])
        data = data[:at] + piece + data[at + chance.choice([0, 1, 1, 1, 30, len(data)]) :]
    return data


def with_damaged_text(text, chance):
    return with_damaged_bytes(text.encode(errors="replace"), chance).decode(errors="replace")


def with_an_odd_value(value, chance):
    """A copy with one value of the wrong type, at any depth, also inside JSON in a string."""
    if isinstance(value, str) and value.startswith(("{", "[")) and chance.random() < 0.9:
        try:
            return json.dumps(with_an_odd_value(json.loads(value), chance))
        except ValueError:
            return with_damaged_text(value, chance)
    if not value or not isinstance(value, dict | list | tuple) or chance.random() < 0.1:
        return chance.choice(_ODD)
    copy = dict(value) if isinstance(value, dict) else list(value)
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_an_odd_value(copy[key], chance)
    return copy
