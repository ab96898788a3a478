"""Lines up two texts word by word, and prices the ways in which they differ, in nats."""

import math
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from leakline.text.boundaries import ANY_SEGMENT, LINE, PUNCTUATION, SENTENCE, VALUE
from leakline.text.words import Words

SWAP = 8.0
"""A copy loses or gains words, whereas two fillings of one pattern swap them."""
_DROP, _INSERT = 0.4, 1.5
"""For each word of the origin that is missing, and each word that is added."""
_ORIGIN_CUTS = ((LINE | VALUE, 0.75), (SENTENCE, 1.0), (PUNCTUATION, 2.0), (0, 3.0))
"""For a match to stop at a mark of the origin, or with 0, between two of its words."""
_SURFACED_CUTS = ((LINE | VALUE, 0.0), (PUNCTUATION, 0.75), (0, 1.5))
"""The same in the text that surfaced, where a bullet or a label may share the line."""
_MARGIN, _LONGEST = 24, 400
"""Words that are aligned around a candidate's votes, and in all."""
_LONGEST_GAP = 8


class Block(NamedTuple):
    """`size` equal words, from `start` in the text that surfaced and `origin` in its origin."""

    start: int
    origin: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def origin_end(self) -> int:
        return self.origin + self.size


def align(surfaced: Words, origin: Words, start: int, end: int) -> Iterator[list[Block]]:
    """The runs of blocks around words `start` to `end` that no long gap interrupts."""
    start = max(0, start - _MARGIN)
    window = surfaced.hashes[start : min(end + _MARGIN, start + _LONGEST)]
    blocks = SequenceMatcher(None, window, origin.hashes).get_matching_blocks()[:-1]
    run: list[Block] = []
    for block in (Block(start + at, source, size) for at, source, size in blocks):
        if run and max(block.start - run[-1].end, block.origin - run[-1].origin_end) > _LONGEST_GAP:
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def has_swap(surfaced: Words, origin: Words, run: list[Block]) -> bool:
    """Whether the two have different words in one place, inside the run or at either end."""
    first, last = run[0], run[-1]
    costs = (
        edge_cost(surfaced, first.start, origin, first.origin),
        *(gap_cost(*pair) for pair in pairwise(run)),
        edge_cost(surfaced, last.end, origin, last.origin_end),
    )
    return max(costs) >= SWAP


def gap_cost(before: Block, after: Block) -> float:
    inserted, dropped = after.start - before.end, after.origin - before.origin_end
    if inserted and dropped:
        return SWAP + math.log(inserted)
    return _INSERT * inserted + _DROP * dropped


def edge_cost(surfaced: Words, place: int, origin: Words, origin_place: int) -> float:
    """For a match to begin or end just before these places. An item usually leaks whole, as a
    line or a value of its own. Where both texts go on in other words, that is a swap."""
    here, there = _mark(surfaced, place), _mark(origin, origin_place)
    if here == there == 0:
        return SWAP
    return _cut_cost(here, _SURFACED_CUTS) + _cut_cost(there, _ORIGIN_CUTS)


def cut_cost(origin: Words, place: int) -> float:
    """For a match to stop just before this place of its origin."""
    return _cut_cost(_mark(origin, place), _ORIGIN_CUTS)


def _mark(words: Words, place: int) -> int | None:
    """None at either end of the text."""
    return words.marks[place] & (ANY_SEGMENT | PUNCTUATION) if 0 < place < len(words) else None


def _cut_cost(mark: int | None, costs: tuple[tuple[int, float], ...]) -> float:
    return 0.0 if mark is None else next(cost for marks, cost in costs if mark & marks or not marks)
