"""What accounting for text asks of everything that was seen so far. All of it is by key."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol

from leakline.model.facts import Holding, Text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from leakline.text.indexing import IndexName
    from leakline.text.letters import Keys
    from leakline.text.postings import Found


class TextLookups(Protocol):
    """The answers include the facts that are being judged."""

    survives_fork: bool
    """Whether a forked process may ask too."""
    searches_parts: bool
    """Whether `find` searches files, where the commonest keys cost much each time."""

    def find(self, name: "IndexName", keys: "Keys") -> "Found":
        """What an index has for each of these keys."""

    def texts(self, codes: Collection[int]) -> Mapping[int, Text]:
        """By text code. One that was erased or has expired is left out."""

    def origins(self, codes: Collection[int]) -> Mapping[int, Holding]:
        """By origin code, a principal's earliest holding of a text, if it is still known."""

    def population(self, times: "NDArray[np.int64]") -> "NDArray[np.intp]":
        """How many principals had appeared by each of these times."""

    def certain(self, owner: str, reader: str | None) -> bool:
        """Whether these are surely two people: not two sessions of one, nor ids of two schemes."""
