"""One text's fingerprints as lists, for the few comparisons that go word by word."""

from array import array
from functools import cached_property
from itertools import pairwise

from leakline.text.boundaries import LINE, NAME, VALUE
from leakline.text.segments import Columns

_FIELD_SHARE = 0.25
_WITHOUT_VALUE = bytes(marks for marks in range(256) if not marks & VALUE)


class Words:
    """The text with this number in some columns. Places count from its start."""

    def __init__(self, columns: Columns, number: int) -> None:
        self.text = text = columns.texts[number]
        self._columns = columns
        self._start, self._end = columns.bounds[number : number + 2].tolist()
        self._number = number
        self.marks = text.marks or bytes(self._end - self._start)

    def __len__(self) -> int:
        return len(self.marks)

    @cached_property
    def hashes(self) -> list[int]:
        hashes: list[int] = self._columns.hashes[self._start : self._end].tolist()
        return hashes

    @cached_property
    def stems(self) -> dict[int, int]:
        """By the place of each term, the key of its stem."""
        columns = self._columns
        terms = columns.terms_of(self._number)
        places = columns.term_places[terms] - self._start
        return dict(zip(places.tolist(), columns.stems[terms].tolist(), strict=True))

    @cached_property
    def stem_set(self) -> frozenset[int]:
        return frozenset(self._columns.stems[self._columns.terms_of(self._number)].tolist())

    @cached_property
    def stem_pairs(self) -> frozenset[tuple[int, int]]:
        """Every two terms that are neighbours."""
        return frozenset(pairwise(self.stems.values()))

    def count_terms(self, start: int, end: int) -> int:
        return sum(map(self.stems.__contains__, range(start, end)))

    @cached_property
    def is_structured(self) -> bool:
        """Whether it is fields and values, as in JSON, and not prose."""
        return len(self.marks.translate(None, _WITHOUT_VALUE)) > _FIELD_SHARE * len(self)

    def offsets(self, start: int, end: int) -> tuple[int, int]:
        """The characters that words `start` to `end` take up."""
        words = self._columns.words
        (_, first, _), (_, last, size) = (
            words.item(self._start + start),
            words.item(self._start + end - 1),
        )
        return first, last + size

    def is_name(self, start: int, end: int) -> bool:
        """Whether words `start` to `end` are one name, as of a product or a place."""
        return end - start > 1 and all(mark & NAME for mark in self.marks[start + 1 : end])

    def size(self, place: int) -> int:
        return int(self._columns.words.item(self._start + place)[2])

    def find(self, run: list[int]) -> int | None:
        """Where these words first stand in a row."""
        at = self._columns.hashes[self._start : self._end].tobytes().find(array("I", run))
        return None if at < 0 else at // 4

    def around(self, place: int, marks: int = LINE | VALUE) -> tuple[int, int]:
        """The start and end of the piece that holds a word, when the text is cut at `marks`."""
        start, end = place, place + 1
        while start and not self.marks[start] & marks:
            start -= 1
        while end < len(self) and not self.marks[end] & marks:
            end += 1
        return start, end
