"""Pairs of ids that a careless filter would confuse, found without comparing all pairs."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice, pairwise
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]

_ANY_ONE = "_.?"  # in LIKE, in a regular expression and in a glob
_ANY_RUN = re.compile(r"[%*]")
_AS_GLOB = str.maketrans({"%": "*", "_": "?", ".": "?", "[": "?"})
_MATCHES_PER_ID = 3
_CANDIDATES_PER_ID = 1000


def colliding_pairs(ids: Sequence[str]) -> list[Pair]:
    """(reader, owner) pairs, likeliest first. Each id is in only a few."""
    ids = sorted(ids)
    contained = [*_prefixes(ids, str.casefold), *_prefixes(ids, lambda id: id.casefold()[::-1])]
    # "acme" in "acme.eu" fools more filters than "user1" in "user10".
    contained.sort(key=lambda pair: pair[1].isalnum())
    likeliest = [*_same_but_for_spelling(ids), *_any_run(ids), *_any_one(ids), *contained]
    reverses = ((owner, reader) for reader, owner in likeliest)
    return [pair for pair in dict.fromkeys(chain(likeliest, reverses)) if pair[0] != pair[1]]


def _same_but_for_spelling(ids: Sequence[str]) -> Iterator[Pair]:
    """Ids that differ only in case, accents or punctuation."""
    groups = defaultdict(list)
    for id in ids:
        folded = unicodedata.normalize("NFKD", id).casefold()
        groups["".join(filter(str.isalnum, folded))].append(id)
    for group in groups.values():
        for one, other in pairwise(group):
            yield from ((one, other), (other, one))


def _prefixes(ids: Sequence[str], spelling: Callable[[str], str]) -> Iterator[Pair]:
    """Each id with the longest other id that it starts with."""
    above: list[str] = []
    for id in sorted(ids, key=spelling):
        while above and not spelling(id).startswith(spelling(above[-1])):
            above.pop()
        if above:
            yield above[-1], id
        above.append(id)


def _any_run(ids: Sequence[str]) -> Iterator[Pair]:
    """Ids with a % or *, with the first few that they match as a pattern."""
    for id in filter(_ANY_RUN.search, ids):
        pattern = id.translate(_AS_GLOB)
        start = bisect_left(ids, re.split(r"[*?]", pattern)[0])
        candidates = ids[start : start + _CANDIDATES_PER_ID]
        matches = (other for other in candidates if other != id and fnmatchcase(other, pattern))
        yield from ((id, other) for other in islice(matches, _MATCHES_PER_ID))


def _any_one(ids: Sequence[str]) -> Iterator[Pair]:
    """Ids that equal another once their wildcards stand for any character."""
    patterns: defaultdict[int, defaultdict[tuple[int, ...], dict[str, str]]]
    patterns = defaultdict(lambda: defaultdict(dict))
    for id in ids:
        if places := tuple(at for at, character in enumerate(id) if character in _ANY_ONE):
            patterns[len(id)][places][_without(id, places)] = id
    for id in ids:
        for places, by_rest in islice(patterns[len(id)].items(), _CANDIDATES_PER_ID):
            if pattern := by_rest.get(_without(id, places)):
                yield pattern, id


def _without(id: str, places: Sequence[int]) -> str:
    return "".join(id[start + 1 : end] for start, end in pairwise((-1, *places, len(id))))
