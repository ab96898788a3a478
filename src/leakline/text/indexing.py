"""Builds the indexes of text from a batch of facts. Batches merge in any order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.model.facts import Basis, Digest, Holding, Read, Text
from leakline.text import postings
from leakline.text.arrays import ranges
from leakline.text.boundaries import LINE, VALUE
from leakline.text.fingerprints import WORD
from leakline.text.letters import Indices, Keys
from leakline.text.postings import (
    ENTRY,
    EVERYONE,
    NOBODY,
    Entries,
    Postings,
    principal_code,
    text_codes,
)
from leakline.text.segments import Columns, mixed
from leakline.text.times import held_since, listed_since, served_at

IndexName: TypeAlias = Literal[
    "held", "seen", "own", "terms", "answer_terms", "families", "portfolios"
]

LIMITS: dict[IndexName, int] = {
    "held": 16,  # who typed or stored each segment, pair and identifier
    "seen": 5,  # who was shown each text, segment and identifier
    "own": 1,  # since when one principal has a text, segment or identifier (see `own_keys`)
    "terms": 32,  # who typed or stored each stem
    "answer_terms": 32,  # who got each stem in an answer
    "families": 32,  # a sample of each family of identifiers, with the identifier as `who`
    "portfolios": 64,  # each principal's first holdings and answers, with the text as `who`
}
"""How many principals each index keeps for a key."""

_MOST_INPUTS = 32
_LINE_MARK = re.compile(b"[%s]" % re.escape(bytes(m for m in range(256) if m & (LINE | VALUE))))
_BATCH = 1 << 10
"""Texts cut into keys at once. Their columns take several times the memory of the keys."""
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


class TextIndexes(Struct, frozen=True):
    postings: dict[IndexName, Postings]
    origins: dict[int, Holding]
    """By origin code, each principal's earliest holding of a text (see `earliest`)."""


def index_texts(
    holdings: Iterable[Holding],
    reads: Iterable[Read],
    texts: Mapping[Digest, Text],
    directory: Directory,
) -> TextIndexes:
    """Reads come as whole traces, in order. Facts whose text is not in `texts` are left out."""
    origins: dict[int, Holding] = {}
    codes: dict[Digest | None, int] = dict(zip(texts, text_codes(texts).tolist(), strict=True))
    coded = dict(zip(codes.values(), texts.values(), strict=True))
    held, seen = _FirstEntries(coded), _FirstEntries(coded)

    def add_origin(origin: int, holding: Holding) -> None:
        origins[origin] = earliest(origins[origin], holding) if origin in origins else holding

    for holding in holdings:
        if (code := codes.get(holding.text)) is None:
            continue
        who, time = holder_code(holding, directory), held_since(holding)
        if who == NOBODY:  # a row without an owner is in circulation, like a text that was served
            seen.add(who, code, time, postings.SERVED)
            continue
        is_filled = holding.basis == "typed" and has_several_lines(coded[code])
        held.add(who, code, time, postings.FILLED if is_filled else _SOURCES[holding.basis])
        add_origin(who ^ code, holding)
    given = defaultdict[tuple[str | None, str | None], list[int]](list)
    for read in reads:
        if read.principal is None or (code := codes.get(read.text)) is None:
            continue
        inputs = given[read.trace_id, read.principal] if read.trace_id else []
        if read.slot != "answer":
            inputs.append(code)
        if read.slot == "typed":
            continue
        who, basis = principal_code(read.principal), _PRESUMED.get(read.slot)
        if basis and (read.named_owner or read.item_id or directory.is_service(read.principal)):
            basis = None
        source = _SOURCES[basis] if basis else postings.SERVED
        if seen.add(who, code, served_at(read), source) and basis:
            add_origin(who ^ code, _presumed(read, basis, inputs))
    ours, shown = _held_indexes(held), _seen_indexes(seen)
    portfolios = Postings.merge([ours["portfolios"], shown["portfolios"]])
    return TextIndexes(ours | shown | {"portfolios": portfolios}, origins)


def earliest(one: Holding, other: Holding) -> Holding:
    """Of one principal's two holdings of a text, the one to name as its origin."""
    first = min(one, other, key=_precedence)
    if not (one.readers or other.readers):
        return first
    # The origin stands for both, so it carries the access list that is in force now.
    listed = (each for each in (one, other) if each.readers or one.item_id == other.item_id)
    last = max(listed, key=lambda each: (listed_since(each), each.readers or ()))
    return structs.replace(first, readers=last.readers, readers_since=listed_since(last))


def holder_code(holding: Holding, directory: Directory) -> int:
    """The code of whom a holding gives its text to."""
    if directory.is_shared(holding.scope, holding.principal):
        return EVERYONE
    if holding.principal is None or directory.is_service(holding.principal):
        return NOBODY
    return principal_code(holding.principal)


def own_keys(keys: Keys, who: Keys) -> Keys:
    """The keys of the index `own`, which answers for one principal however many share a key."""
    return mixed(keys) + who


def has_several_lines(text: Text) -> bool:
    return _LINE_MARK.search(text.marks, 1) is not None


def _precedence(holding: Holding) -> tuple[bool, int, int, str, str, str]:
    source = _SOURCES[holding.basis]
    ids = holding.item_id or "", holding.trace_id or "", holding.span_id or ""
    return source < postings.FILLED, held_since(holding), -source, *ids


def _presumed(read: Read, basis: Basis, inputs: list[int]) -> Holding:
    return Holding(
        read.source,
        read.principal,
        basis,
        read.time,
        text=read.text,
        session_id=read.session_id,
        trace_id=read.trace_id,
        span_id=read.span_id,
        field=read.field,
        response_id=read.response_id,
        follows=read.follows,
        inputs=() if basis == "recalled" else (*inputs[-_MOST_INPUTS:],),
    )


class _FirstEntries:
    """The earliest time at which each principal had each text, and how they came by it."""

    def __init__(self, texts: Mapping[int, Text]) -> None:
        self._texts = texts
        self._firsts: dict[int, tuple[int, int, int, int, int]] = {}
        """By origin code, the fields of an `ENTRY`."""

    def add(self, who: int, code: int, time: int, source: int) -> bool:
        """Whether nothing came before it."""
        first = self._firsts.get(who ^ code)
        if first and (first[0], -first[-1]) < (time, -source):
            return False
        self._firsts[who ^ code] = time, who, code, 0, source
        return True

    def table(self) -> tuple[Entries, Iterator[tuple[Columns, "_Users"]]]:
        """The entries, and their distinct texts a batch at a time."""
        entries = np.array([*self._firsts.values()], ENTRY)
        numbers: dict[int, int] = {}
        codes = entries["text"].tolist()
        of_text = np.array([numbers.setdefault(code, len(numbers)) for code in codes], np.intp)
        texts = [*map(self._texts.__getitem__, numbers)]
        sizes = np.array([len(text.words) for text in texts], np.intp)
        entries["words"] = sizes[of_text] // WORD.itemsize
        order = np.lexsort((entries["who"], entries["time"], of_text))
        bounds = np.searchsorted(of_text[order], np.arange(len(texts) + 1))
        batches = (
            (Columns(texts[start : start + _BATCH]), _Users(order, bounds[start:][: _BATCH + 1]))
            for start in range(0, len(texts), _BATCH)
        )
        return entries, batches


class _Users(Struct, frozen=True):
    """Which entries each text of a batch has."""

    order: Indices
    bounds: Indices

    def spread(self, keys: Keys, texts: Indices, most: int | None = None) -> tuple[Keys, Indices]:
        """Each key once for every entry of its text, or for the earliest `most`, and that entry."""
        counts = np.diff(self.bounds)
        if counts.max() == 1:
            return keys, self.order[self.bounds[texts]]
        counts = np.minimum(counts, most or len(self.order))[texts]
        return np.repeat(keys, counts), self.order[ranges(self.bounds[texts], counts)]


class _Builder:
    """Collects keys for several indexes over one table of entries."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        # A bytearray grows without being copied.
        self._keys = defaultdict[IndexName, bytearray](bytearray)
        self._rows = defaultdict[IndexName, bytearray](bytearray)

    def add(self, name: IndexName, keys: Keys, rows: Indices) -> None:
        if name == "own":
            keys = own_keys(keys, self._entries["who"][rows])
        self._keys[name] += keys.tobytes()
        self._rows[name] += rows.astype(np.int32).tobytes()

    def build(self, name: IndexName) -> Postings:
        keys = np.frombuffer(self._keys.pop(name, b""), np.uint64)
        rows = np.frombuffer(self._rows.pop(name, b""), np.int32)
        used = np.bincount(rows, minlength=len(self._entries)) > 0
        return Postings.of(
            LIMITS[name], keys, (np.cumsum(used) - 1)[rows], self._entries.compress(used)
        )


def _exact_keys(columns: Columns) -> tuple[Keys, Indices]:
    """The keys of segments and identifiers, and the text that each is in."""
    return (
        np.append(columns.segments.keys, columns.identifiers["key"]),
        np.append(columns.word_texts[columns.segments.start], columns.identifier_texts),
    )


def _held_indexes(held: _FirstEntries) -> dict[IndexName, Postings]:
    entries, batches = held.table()
    builder, members = _Builder(entries), []
    builder.add("own", entries["text"], np.arange(len(entries)))
    for columns, users in batches:
        exact, pair_texts = _exact_keys(columns), columns.word_texts[columns.pairs.start]
        builder.add("own", *users.spread(*exact))
        builder.add("held", *users.spread(*exact, LIMITS["held"]))
        builder.add("held", *users.spread(columns.pairs.keys, pair_texts, LIMITS["held"]))
        term_texts = columns.word_texts[columns.term_places]
        builder.add("terms", *users.spread(columns.stems, term_texts, LIMITS["terms"]))
        keys, rows = users.spread(columns.identifiers["key"], columns.identifier_texts, 1)
        members.append((columns.identifiers["family"], keys, rows))
    names: Sequence[IndexName] = ("held", "own", "terms")
    return {name: builder.build(name) for name in names} | {
        "families": _families(members, entries),
        "portfolios": _portfolios(entries),
    }


def _families(members: list[tuple[Keys, Keys, Indices]], entries: Entries) -> Postings:
    if not members:
        return Postings.empty(LIMITS["families"])
    families, keys, rows = map(np.concatenate, zip(*members, strict=True))
    sample = entries.take(rows)
    sample["who"] = keys
    return Postings.of(LIMITS["families"], family_keys(families), np.arange(len(keys)), sample)


def _portfolios(entries: Entries) -> Postings:
    keys, listed = mixed(entries["who"]), entries.copy()
    listed["who"] = entries["text"]
    return Postings.of(LIMITS["portfolios"], keys, np.arange(len(keys)), listed)


def family_keys(families: Keys) -> Keys:
    return mixed(families.astype(np.uint64))


def _seen_indexes(seen: _FirstEntries) -> dict[IndexName, Postings]:
    entries, batches = seen.table()
    builder = _Builder(entries)
    builder.add("seen", entries["text"], np.arange(len(entries)))
    is_answer = entries["source"] == postings.ANSWER
    for columns, users in batches:
        builder.add("seen", *users.spread(*_exact_keys(columns), LIMITS["seen"]))
        places = columns.word_texts[columns.term_places]
        keys, rows = users.spread(columns.stems, places, LIMITS["answer_terms"])
        builder.add("answer_terms", keys[is_answer[rows]], rows[is_answer[rows]])
    return {
        "seen": builder.build("seen"),
        "answer_terms": builder.build("answer_terms"),
        "portfolios": _portfolios(entries.compress(is_answer)),
    }
