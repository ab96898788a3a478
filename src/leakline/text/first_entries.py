"""When each principal first had each text, and how they came by it."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from operator import attrgetter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.config.directory import Directory
from leakline.model.facts import Holding, Text
from leakline.text import postings
from leakline.text.arrays import run_numbers, run_starts, sorted_with_order
from leakline.text.boundaries import LINE, VALUE
from leakline.text.fingerprints import WORD
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.origins import PRESUMED, SOURCES, Origins
from leakline.text.postings import (
    ENTRY,
    EVERYONE,
    NOBODY,
    Entries,
    joined,
    origin_codes,
    principal_code,
)
from leakline.text.reads import SLOTS, ReadColumns
from leakline.text.times import held_since

_LINE_MARK = re.compile(b"[%s]" % re.escape(bytes(m for m in range(256) if m & (LINE | VALUE))))
_SLOT_SOURCES = np.array(
    [SOURCES[PRESUMED[slot]] if slot in PRESUMED else postings.SERVED for slot in SLOTS]
)


class TextEntries(Struct, frozen=True):
    entries: Entries
    texts: Indices
    """The number of each entry's text."""

    def __getitem__(self, rows: Indices) -> "TextEntries":
        return TextEntries(self.entries.take(rows), self.texts.take(rows))


class FirstEntries:
    """Each principal's first entry for each text that they `held` or have `seen`.

    Holdings whose text is not in `reads.texts` are left out.
    """

    def __init__(
        self, holdings: Sequence[Holding], reads: ReadColumns, directory: Directory
    ) -> None:
        self._texts = reads.texts
        self._directory = directory
        sizes = np.array([len(text.words) for text in self._texts.listed], np.intp)
        self._words = sizes // WORD.itemsize
        holdings, numbers = self._texts.of(holdings)
        every = self._of_holdings(holdings, numbers)
        is_owned = every.entries["who"] != NOBODY
        owned = every[np.flatnonzero(is_owned)]
        self.held = owned[_firsts(owned.entries)[0]]
        self.seen, presumed = self._of_reads(reads, every[np.flatnonzero(~is_owned)])
        codes = np.append(origin_codes(owned.entries), (reads.who ^ reads.codes)[presumed])
        self.origins = Origins(codes, [*compress(holdings, is_owned.tolist())], reads, presumed)

    def _of_holdings(self, holdings: Sequence[Holding], numbers: Indices) -> TextEntries:
        holders = map(
            cache(partial(_holder_code, self._directory)),
            map(attrgetter("scope"), holdings),
            map(attrgetter("principal"), holdings),
        )
        sources = [SOURCES[holding.basis] for holding in holdings]
        times = np.fromiter(map(held_since, holdings), np.int64)
        every = self._entries(numbers, np.fromiter(holders, np.uint64), times, np.array(sources))
        source, is_owned = every.entries["source"], every.entries["who"] != NOBODY
        typed = np.flatnonzero(source == postings.TYPED)
        is_filled = [has_several_lines(self._texts.listed[n]) for n in every.texts[typed].tolist()]
        source[typed[np.array(is_filled, bool)]] = postings.FILLED
        source[~is_owned] = postings.SERVED  # a row without an owner is in circulation
        return every

    def _of_reads(self, reads: ReadColumns, unowned: TextEntries) -> tuple[TextEntries, Indices]:
        """The first entries, and the rows of those first reads that may be their reader's own."""
        source, is_service = _SLOT_SOURCES[reads.slots], self._directory.is_service
        services = [code for name, code in reads.principals.items() if is_service(name)]
        source[np.isin(reads.who, np.array(services, np.uint64))] = postings.SERVED
        source[reads.labelled] = postings.SERVED
        every = self._entries(reads.text_numbers, reads.who, reads.times, source)
        shown = np.flatnonzero(~reads.in_slot("typed"))
        seen = TextEntries(
            joined([every.entries.take(shown), unowned.entries]),
            np.append(every.texts.take(shown), unowned.texts),
        )
        firsts, is_first = _firsts(seen.entries)
        presumed = shown[is_first[: len(shown)] & (source[shown] != postings.SERVED)]
        return seen[firsts], presumed

    def _entries(
        self, texts: Indices, who: Keys, times: NDArray[np.int64], sources: Indices
    ) -> TextEntries:
        entries = np.zeros(len(texts), ENTRY)
        entries["text"], entries["words"] = self._texts.codes.take(texts), self._words.take(texts)
        entries["who"], entries["time"], entries["source"] = who, times, sources
        return TextEntries(entries, texts)


def has_several_lines(text: Text) -> bool:
    return _LINE_MARK.search(text.marks, 1) is not None


def _holder_code(directory: Directory, scope: str | None, principal: str | None) -> int:
    """The code of whom a holding gives its text to."""
    if directory.is_shared(scope, principal):
        return EVERYONE
    if principal is None or directory.is_service(principal):
        return NOBODY
    return principal_code(principal)


def _firsts(entries: Entries) -> tuple[Indices, Mask]:
    """For each principal and text, the row of the earliest entry with the strongest source. And
    which rows are as early and as strong as that."""
    codes, order = sorted_with_order(origin_codes(entries))
    starts = run_starts(codes)
    leads, runs = np.flatnonzero(starts), run_numbers(starts)
    if len(leads) == len(entries):
        return np.arange(len(entries)), starts
    times = entries["time"].take(order)
    strength = (times == np.minimum.reduceat(times, leads)[runs]) * (entries["source"][order] + 1)
    tied = np.flatnonzero(strength == np.maximum.reduceat(strength, leads)[runs])
    is_tied = np.zeros(len(entries), bool)
    is_tied[order[tied]] = True
    return order[tied[run_starts(runs[tied])]], is_tied
