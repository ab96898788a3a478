"""One text's fingerprints as lists, for the few comparisons that go word by word."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import numpy as np

from leakline.model.facts import Text
from leakline.text.boundaries import LINE, NAME, VALUE
from leakline.text.fingerprints import WORD
from leakline.text.letters import Indices
from leakline.text.segments import is_term, stem_keys

_FIELD_SHARE = 0.25


class Words:
    def __init__(self, text: Text) -> None:
        self.text = text
        self._records = np.frombuffer(text.words, WORD)
        self.marks = text.marks or bytes(len(self._records))

    def __len__(self) -> int:
        return len(self.marks)

    @cached_property
    def hashes(self) -> list[int]:
        hashes: list[int] = self._records["hash"].tolist()
        return hashes

    @cached_property
    def is_term(self) -> list[bool]:
        terms: list[bool] = is_term(self._records["hash"]).tolist()
        return terms

    @cached_property
    def stems(self) -> dict[int, int]:
        """By the place of each term, the key of its stem."""
        places, keys = self._terms
        return dict(zip(places.tolist(), keys, strict=True))

    @cached_property
    def stem_set(self) -> frozenset[int]:
        return frozenset(self._terms[1])

    @cached_property
    def _terms(self) -> tuple[Indices, list[int]]:
        """The places of the terms, and the keys of their stems."""
        hashes = self._records["hash"].copy()  # which aligns them
        places = is_term(hashes).nonzero()[0]
        return places, stem_keys(hashes, self.text.stems or bytes(4 * len(self)), places).tolist()

    @cached_property
    def stem_pairs(self) -> frozenset[tuple[int, int]]:
        """Every two terms that are neighbours."""
        return frozenset(pairwise(self.stems.values()))

    def stems_in(self, others: Iterable["Words"]) -> set[int]:
        """Those of its stems that any of the others has too."""
        return set().union(*[self.stem_set & other.stem_set for other in others])

    @cached_property
    def is_structured(self) -> bool:
        """Whether it is fields and values, as in JSON, and not prose."""
        values = np.count_nonzero(np.frombuffer(self.marks, np.uint8) & VALUE)
        return bool(values > _FIELD_SHARE * len(self))

    def offsets(self, start: int, end: int) -> tuple[int, int]:
        """The characters that words `start` to `end` take up."""
        (_, first, _), (_, last, size) = self._records[start].item(), self._records[end - 1].item()
        return first, last + size

    def is_name(self, start: int, end: int) -> bool:
        """Whether words `start` to `end` are one name, as of a product or a place."""
        return end - start > 1 and all(mark & NAME for mark in self.marks[start + 1 : end])

    def size(self, place: int) -> int:
        return int(self._records.item(place)[2])

    def find(self, run: list[int]) -> int | None:
        """Where these words first stand in a row."""
        at = self._records["hash"].tobytes().find(np.array(run, "<u4").tobytes())
        return None if at < 0 else at // 4

    def around(self, place: int, marks: int = LINE | VALUE) -> tuple[int, int]:
        """The start and end of the piece that holds a word, when the text is cut at `marks`."""
        start, end = place, place + 1
        while start and not self.marks[start] & marks:
            start -= 1
        while end < len(self) and not self.marks[end] & marks:
            end += 1
        return start, end
