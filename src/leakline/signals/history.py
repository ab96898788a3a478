"""What signals may ask of everything that was seen so far."""

from typing import Protocol

from leakline.text.lookups import TextLookups


class History(TextLookups, Protocol):
    """Every question is about some keys, so that no answer needs all of history in memory."""
