"""Builds the indexes of text from a batch of facts. Batches merge in any order."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import call
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from leakline.config.directory import Directory
from leakline.model.facts import Holding, Text
from leakline.processes import threaded_map
from leakline.text import postings
from leakline.text.arrays import ranges, run_starts
from leakline.text.first_entries import FirstEntries, TextEntries
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.origins import Origins
from leakline.text.postings import Entries, Postings, joined
from leakline.text.reads import ReadColumns
from leakline.text.segments import Columns, mixed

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

_BATCH = 1 << 10
"""Texts cut into keys at once. Their columns take several times the memory of the keys."""


class TextIndexes(Struct, frozen=True):
    postings: dict[IndexName, Postings]
    origins: Origins


def index_texts(
    holdings: Sequence[Holding], reads: ReadColumns, directory: Directory, threads: int = 1
) -> TextIndexes:
    firsts, texts = FirstEntries(holdings, reads, directory), reads.texts.listed
    held, seen = _Builder(firsts.held.entries), _Builder(firsts.seen.entries)
    held.add(("own", held.entries["text"], np.arange(len(held.entries))))
    seen.add(("seen", seen.entries["text"], np.arange(len(seen.entries))))
    with threaded_map(threads if len(texts) > _BATCH else 1) as each:
        members = []
        for postings_of_held, of_families in each(_held_keys, _in_batches(firsts.held, texts)):
            held.add(*postings_of_held)
            members.append(of_families)
        is_answer = seen.entries["source"] == postings.ANSWER
        for some in each(partial(_seen_keys, is_answer), _in_batches(firsts.seen, texts)):
            seen.add(*some)
        builds: dict[IndexName, Callable[[], Postings]] = {
            "held": partial(held.build, "held"),
            "answer_terms": partial(seen.build, "answer_terms"),
            "seen": partial(seen.build, "seen"),
            "terms": partial(held.build, "terms"),
            "own": partial(held.build, "own"),
            "families": partial(_families, members, held.entries),
            "portfolios": partial(
                _portfolios, joined([held.entries, seen.entries.compress(is_answer)])
            ),
        }
        built = dict(zip(builds, each(call, builds.values()), strict=True))
    return TextIndexes(built, firsts.origins)


def own_keys(keys: Keys, who: Keys) -> Keys:
    """The keys of the index `own`, which answers for one principal however many share a key."""
    return mixed(keys) + who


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


_Batch: TypeAlias = tuple[Sequence[Text], _Users]
_Keyed: TypeAlias = tuple[IndexName, Keys, Indices]
"""Some keys for an index, and the entry of each."""
_Members: TypeAlias = tuple[Keys, Keys, Indices]
"""The family, key and entry of some identifiers."""


def _in_batches(firsts: TextEntries, texts: Sequence[Text]) -> Iterator[_Batch]:
    """The distinct texts of the entries, a few at a time."""
    order = np.lexsort((firsts.entries["who"], firsts.entries["time"], firsts.texts))
    numbers = firsts.texts[order]
    leads = np.flatnonzero(run_starts(numbers))
    used, bounds = [*map(texts.__getitem__, numbers[leads].tolist())], np.append(leads, len(order))
    for start in range(0, len(used), _BATCH):
        yield used[start : start + _BATCH], _Users(order, bounds[start:][: _BATCH + 1])


class _Builder:
    """Collects keys for several indexes over one table of entries."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        # A bytearray grows without being copied.
        self._keys = defaultdict[IndexName, bytearray](bytearray)
        self._rows = defaultdict[IndexName, bytearray](bytearray)

    def add(self, *keyed: _Keyed) -> None:
        for name, keys, rows in keyed:
            stored = own_keys(keys, self.entries["who"][rows]) if name == "own" else keys
            self._keys[name] += stored.tobytes()
            self._rows[name] += rows.astype(np.int32).tobytes()

    def build(self, name: IndexName) -> Postings:
        keys = np.frombuffer(self._keys.pop(name, b""), np.uint64)
        rows = np.frombuffer(self._rows.pop(name, b""), np.int32)
        used = np.bincount(rows, minlength=len(self.entries)) > 0
        return Postings.of(
            LIMITS[name], keys, (np.cumsum(used) - 1)[rows], self.entries.compress(used)
        )


def _exact_keys(columns: Columns) -> tuple[Keys, Indices]:
    """The keys of segments and identifiers, and the text that each is in."""
    return (
        np.append(columns.segments.keys, columns.identifiers["key"]),
        np.append(columns.word_texts[columns.segments.start], columns.identifier_texts),
    )


def _held_keys(batch: _Batch) -> tuple[list[_Keyed], _Members]:
    columns, users = Columns(batch[0]), batch[1]
    exact, pair_texts = _exact_keys(columns), columns.word_texts[columns.pairs.start]
    term_texts = columns.word_texts[columns.term_places]
    keyed: list[_Keyed] = [
        ("own", *users.spread(*exact)),
        ("held", *users.spread(*exact, LIMITS["held"])),
        ("held", *users.spread(columns.pairs.keys, pair_texts, LIMITS["held"])),
        ("terms", *users.spread(columns.stems, term_texts, LIMITS["terms"])),
    ]
    keys, rows = users.spread(columns.identifiers["key"], columns.identifier_texts, 1)
    return keyed, (columns.identifiers["family"], keys, rows)


def _seen_keys(is_answer: Mask, batch: _Batch) -> list[_Keyed]:
    columns, users = Columns(batch[0]), batch[1]
    term_texts = columns.word_texts.take(columns.term_places)
    keys, rows = users.spread(columns.stems, term_texts, LIMITS["answer_terms"])
    of_answers = is_answer.take(rows)
    return [
        ("seen", *users.spread(*_exact_keys(columns), LIMITS["seen"])),
        ("answer_terms", keys.compress(of_answers), rows.compress(of_answers)),
    ]


def _families(members: list[_Members], entries: Entries) -> Postings:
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
