"""When each principal first had each text, and how they came by it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import compress, count, repeat
from operator import attrgetter

import numpy as np
from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.model.facts import Basis, Digest, Holding, Read, Text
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
    text_codes,
)
from leakline.text.times import held_since, listed_since, served_at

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
_SLOT_SOURCES = {slot: _SOURCES[basis] for slot, basis in _PRESUMED.items()} | {
    "typed": postings.TYPED
}


class TextEntries(Struct, frozen=True):
    entries: Entries
    texts: Indices
    """The number of each entry's text."""

    def __getitem__(self, rows: Indices) -> "TextEntries":
        return TextEntries(self.entries.take(rows), self.texts.take(rows))


class FirstEntries:
    """Reads come as whole traces, in order. Facts whose text is not in `texts` are left out."""

    def __init__(
        self,
        holdings: Sequence[Holding],
        reads: Sequence[Read],
        texts: Mapping[Digest, Text],
        directory: Directory,
    ) -> None:
        self.texts = [*texts.values()]
        self.origins: dict[int, Holding] = {}
        """By origin code, each principal's earliest holding of a text (see `earliest`)."""
        self._directory = directory
        self._numbers: dict[Digest | None, int] = dict(zip(texts, count()))
        self._codes = text_codes(texts)
        self._words = np.array([len(text.words) for text in self.texts], np.intp) // WORD.itemsize
        self.held, unowned = self._of_holdings(holdings)
        self.seen = self._of_reads(reads, unowned)

    def _of_holdings(self, holdings: Sequence[Holding]) -> tuple[TextEntries, TextEntries]:
        """The first entries of those that have an owner, and the entries of the rest."""
        numbers = self._text_numbers(holdings)
        holdings = [*compress(holdings, (numbers >= 0).tolist())]
        holders = map(
            cache(partial(_holder_code, self._directory)),
            map(attrgetter("scope"), holdings),
            map(attrgetter("principal"), holdings),
        )
        sources = [_SOURCES[holding.basis] for holding in holdings]
        every = self._entries(numbers[numbers >= 0], holders, map(held_since, holdings), sources)
        source, is_owned = every.entries["source"], every.entries["who"] != NOBODY
        typed = np.flatnonzero(source == postings.TYPED)
        is_filled = [has_several_lines(self.texts[n]) for n in every.texts[typed].tolist()]
        source[typed[np.array(is_filled, bool)]] = postings.FILLED
        source[~is_owned] = postings.SERVED  # a row without an owner is in circulation
        owned = every[np.flatnonzero(is_owned)]
        self._add_origins(owned.entries, [*compress(holdings, is_owned.tolist())])
        return owned[_firsts(owned.entries)[0]], every[np.flatnonzero(~is_owned)]

    def _of_reads(self, reads: Sequence[Read], unowned: TextEntries) -> TextEntries:
        reads = [read for read in reads if read.principal is not None]
        numbers = self._text_numbers(reads)
        reads = [*compress(reads, (numbers >= 0).tolist())]
        principals = [*map(attrgetter("principal"), reads)]
        sources = map(_SLOT_SOURCES.get, map(attrgetter("slot"), reads), repeat(postings.SERVED))
        every = self._entries(
            numbers[numbers >= 0], map(principal_code, principals), map(served_at, reads), sources
        )
        source = every.entries["source"]
        inputs = _Inputs(reads, every.entries)
        shown = np.flatnonzero(source != postings.TYPED)
        services = map(principal_code, filter(self._directory.is_service, {*principals}))
        source[np.isin(every.entries["who"], np.fromiter(services, np.uint64))] = postings.SERVED
        source[np.array([bool(r.named_owner or r.item_id) for r in reads], bool)] = postings.SERVED

        seen = TextEntries(
            joined([every.entries.take(shown), unowned.entries]),
            np.append(every.texts.take(shown), unowned.texts),
        )
        firsts, is_first = _firsts(seen.entries)
        presumed = shown[is_first[: len(shown)] & (source[shown] != postings.SERVED)]
        holdings = map(_presumed, map(reads.__getitem__, presumed.tolist()), inputs.of(presumed))
        self._add_origins(every.entries.take(presumed), [*holdings])
        return seen[firsts]

    def _text_numbers(self, facts: Sequence[Holding | Read]) -> Indices:
        """-1 for a text that is not at hand."""
        numbers = map(self._numbers.get, map(attrgetter("text"), facts), repeat(-1))
        return np.fromiter(numbers, np.intp, len(facts))

    def _entries(
        self, texts: Indices, who: Iterable[int], times: Iterable[int], sources: Iterable[int]
    ) -> TextEntries:
        entries = np.zeros(len(texts), ENTRY)
        entries["text"], entries["words"] = self._codes.take(texts), self._words.take(texts)
        for field, values in (("who", who), ("time", times), ("source", sources)):
            entries[field] = np.fromiter(values, ENTRY[field], len(texts))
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


class _Inputs:
    """What each request had been given by each of its reads."""

    def __init__(self, reads: Sequence[Read], entries: Entries) -> None:
        # A read outside any trace is a request of its own.
        traces = [hash(read.trace_id or id(read)) for read in reads]
        requests: Keys = np.array(traces, np.int64).view(np.uint64) + entries["who"]
        requests, order = sorted_with_order(requests)
        is_input = entries["source"][order] != postings.ANSWER
        self._codes = entries["text"][order[is_input]]
        ends, starts = np.cumsum(is_input), run_starts(requests)
        self._first, self._end = np.empty((2, len(reads)), np.intp)
        self._first[order] = (ends - is_input)[starts][run_numbers(starts)]
        self._end[order] = ends

    def of(self, reads: Indices) -> Iterator[tuple[int, ...]]:
        """The codes of the last few texts, up to and including each of these reads."""
        ends = self._end[reads]
        firsts = np.maximum(self._first[reads], ends - _MOST_INPUTS)
        for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
            yield tuple(self._codes[first:end].tolist())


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
