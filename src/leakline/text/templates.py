"""Tells the part of a first input that was typed from the parts that the application filled in.

A retrieved article stands in the same place of the template for everyone. A leaked memory has
moved: from where its owner's question stood to where the reader's memories stand.
"""

from typing import NamedTuple

from leakline.text import postings
from leakline.text.boundaries import BULLET, LINE, NAME, PARAGRAPH, PUNCTUATION, VALUE
from leakline.text.context import Context
from leakline.text.segments import LONGEST_LABEL
from leakline.text.words import Words


class _Place(NamedTuple):
    heading: list[int]
    """The first line of the paragraph, if that is another line."""
    bullet: bool
    label: list[int]


def is_template(context: Context, start: int, end: int) -> bool:
    """Whether another principal's input has one of this input's lines, besides the match."""
    for segment in context.segments:
        first, last = context.span(segment)
        is_line = (first, last) == context.words.around(first)
        if is_line and (last <= start or end <= first):
            holders = context.batch.held.of(segment)
            if any(e.source == postings.FILLED and e.who != context.exposure.who for e in holders):
                return True
    return False


def has_moved(surfaced: Words, place: int, origin: Words, origin_place: int) -> bool:
    """Whether a match stood where its origin's user typed, and stands elsewhere in `surfaced`."""
    here, there = _place(surfaced, place), _place(origin, origin_place)
    if here == there:
        return False
    if there.label and there.label != here.label and surfaced.find(there.label) is not None:
        return True
    start, end = surfaced.around(place, PARAGRAPH)
    origin_start, origin_end = origin.around(origin_place)
    differs = here.bullet != there.bullet
    return (origin_end == len(origin) and (end < len(surfaced) or differs)) or (
        origin_start == 0 and (start > 0 or differs)
    )


def _place(words: Words, place: int) -> _Place:
    start, end = words.around(place)
    paragraph, _ = words.around(start, PARAGRAPH)
    heading = words.hashes[slice(*words.around(paragraph))] if paragraph < start else []
    # In JSON, the value before a string is its key.
    if words.marks[start] & VALUE and not words.marks[start] & LINE and start:
        return _Place([], False, words.hashes[slice(*words.around(start - 1))])
    _, label_end = words.around(start, PUNCTUATION | LINE)
    label = words.hashes[start:label_end] if label_end < min(end, start + LONGEST_LABEL + 1) else []
    numbered = bool(label) and bool(words.marks[start] & NAME)
    return _Place(heading, numbered or bool(words.marks[start] & BULLET), [] if numbered else label)
