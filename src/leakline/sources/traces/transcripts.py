"""Cuts a long history that is one string into sections, which later prompts repeat unchanged.

Only a prompt's newest section is then new text. The cuts depend on nothing but the turns before
them, so they stay where they are as the history grows, or as its oldest turns are dropped.
"""

import re
from collections import Counter
from itertools import pairwise
from zlib import crc32

_SHORTEST = 4_000
_FEWEST_TURNS = 16
"""A list of retrieved documents has labelled lines too, but rarely this many of each."""
_TURNS_PER_SECTION = 8
"""On average. A section must be long enough for what stands around a line to count."""
_LABEL = re.compile(r"\n([^\W\d][\w ]{0,19}):")
"""A speaker's name at the start of a line, as in "Human:"."""


def is_transcript(text: str) -> bool:
    return len(text) >= _SHORTEST and bool(_turns(text))


def sections(text: str) -> list[tuple[int, str]]:
    """Each with its offset. A text that is no long transcript is one section."""
    ends = (
        end
        for start, end in pairwise(_turns(text))
        if not crc32(text[start:end].encode(errors="replace")) % _TURNS_PER_SECTION
    )
    return [(start, text[start:end]) for start, end in pairwise([0, *ends, len(text)])]


def _turns(text: str) -> list[int]:
    """Where each turn of the two main speakers starts, if they take turns often enough."""
    if len(text) < _SHORTEST:
        return []
    labels = [(match[1], match.start(1)) for match in _LABEL.finditer(text)]
    speakers = dict(Counter(name for name, _ in labels).most_common(2))
    if len(speakers) < 2 or min(speakers.values()) < _FEWEST_TURNS // 2:
        return []
    return [start for name, start in labels if name in speakers]
