"""When each principal first had each text, and how they came by it."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from operator import attrgetter

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from leakline.config.directory import Directory
from leakline.model.facts import Basis, Holding, Read, Text
from leakline.text import postings
from leakline.text.arrays import run_numbers, run_starts, sorted_with_order
from leakline.text.boundaries import LINE, VALUE
from leakline.text.fingerprints import WORD
from leakline.text.letters import Indices, Keys, Mask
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
from leakline.text.times import held_since, listed_since

_MOST_INPUTS = 32
_LINE_MARK = re.compile(b"[%s]" % re.escape(bytes(m for m in range(256) if m & (LINE | VALUE))))
_SOURCES: dict[Basis, int] = {
    "row": postings.STORED,
    "write": postings.STORED,
    "deletion": postings.STORED,
    "typed": postings.TYPED,
    "record": postings.RECORD,
    "recalled": postings.HISTORY,
    "answer": postings.ANSWER,
    "result": postings.RESULT,
}
_PRESUMED: dict[str, Basis] = {
    "answer": "answer",
    "result": "result",
    "output": "result",
    "history": "recalled",
}
"""By slot, the reads that may be their reader's own. That is decided when another is shown one."""
_SLOT_SOURCES = np.array(
    [_SOURCES[_PRESUMED[slot]] if slot in _PRESUMED else postings.SERVED for slot in SLOTS]
)


class TextEntries(Struct, frozen=True):
    entries: Entries
    texts: Indices
    """The number of each entry's text."""

    def __getitem__(self, rows: Indices) -> "TextEntries":
        return TextEntries(self.entries.take(rows), self.texts.take(rows))


class FirstEntries:
    """Holdings whose text is not among those of `reads` are left out."""

    def __init__(
        self, holdings: Sequence[Holding], reads: ReadColumns, directory: Directory
    ) -> None:
        self._texts = reads.texts
        self.origins: dict[int, Holding] = {}
        """By origin code, each principal's earliest holding of a text (see `earliest`)."""
        self._directory = directory
        sizes = np.array([len(text.words) for text in self._texts.listed], np.intp)
        self._words = sizes // WORD.itemsize
        self.held, unowned = self._of_holdings(holdings)
        self.seen = self._of_reads(reads, unowned)

    def _of_holdings(self, holdings: Sequence[Holding]) -> tuple[TextEntries, TextEntries]:
        """The first entries of those that have an owner, and the entries of the rest."""
        holdings, numbers = self._texts.of(holdings)
        holders = map(
            cache(partial(_holder_code, self._directory)),
            map(attrgetter("scope"), holdings),
            map(attrgetter("principal"), holdings),
        )
        sources = [_SOURCES[holding.basis] for holding in holdings]
        times = np.fromiter(map(held_since, holdings), np.int64)
        every = self._entries(numbers, np.fromiter(holders, np.uint64), times, np.array(sources))
        source, is_owned = every.entries["source"], every.entries["who"] != NOBODY
        typed = np.flatnonzero(source == postings.TYPED)
        is_filled = [has_several_lines(self._texts.listed[n]) for n in every.texts[typed].tolist()]
        source[typed[np.array(is_filled, bool)]] = postings.FILLED
        source[~is_owned] = postings.SERVED  # a row without an owner is in circulation
        owned = every[np.flatnonzero(is_owned)]
        self._add_origins(owned.entries, [*compress(holdings, is_owned.tolist())])
        return owned[_firsts(owned.entries)[0]], every[np.flatnonzero(~is_owned)]

    def _of_reads(self, reads: ReadColumns, unowned: TextEntries) -> TextEntries:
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
        inputs = reads.requests.last_inputs(presumed, _MOST_INPUTS)
        holdings = map(_presumed, map(reads.reads.__getitem__, presumed.tolist()), inputs)
        self._add_origins(every.entries.take(presumed), [*holdings])
        return seen[firsts]

    def _entries(
        self, texts: Indices, who: Keys, times: NDArray[np.int64], sources: Indices
    ) -> TextEntries:
        entries = np.zeros(len(texts), ENTRY)
        entries["text"], entries["words"] = self._texts.codes.take(texts), self._words.take(texts)
        entries["who"], entries["time"], entries["source"] = who, times, sources
        return TextEntries(entries, texts)

    def _add_origins(self, entries: Entries, holdings: list[Holding]) -> None:
        origins = self.origins
        for code, holding in zip(origin_codes(entries).tolist(), holdings, strict=True):
            if (known := origins.setdefault(code, holding)) is not holding:
                origins[code] = earliest(known, holding)


def earliest(one: Holding, other: Holding) -> Holding:
    """Of one principal's two holdings of a text, the one to name as its origin."""
    first = min(one, other, key=_precedence)
    if not (one.readers or other.readers):
        return first
    # The origin stands for both, so it carries the access list that is in force now.
    listed = (each for each in (one, other) if each.readers or one.item_id == other.item_id)
    last = max(listed, key=lambda each: (listed_since(each), each.readers or ()))
    return structs.replace(first, readers=last.readers, readers_since=listed_since(last))


def has_several_lines(text: Text) -> bool:
    return _LINE_MARK.search(text.marks, 1) is not None


def _precedence(holding: Holding) -> tuple[bool, int, int, str, str, str]:
    source = _SOURCES[holding.basis]
    ids = holding.item_id or "", holding.trace_id or "", holding.span_id or ""
    return source < postings.FILLED, held_since(holding), -source, *ids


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


def _presumed(read: Read, inputs: tuple[int, ...]) -> Holding:
    basis = _PRESUMED[read.slot]
    return Holding(
        read.source,
        read.principal,
        basis,
        read.time,
        None,
        read.text,
        session_id=read.session_id,
        trace_id=read.trace_id,
        span_id=read.span_id,
        field=read.field,
        response_id=read.response_id,
        follows=read.follows,
        inputs=() if basis == "recalled" else inputs,
    )
