"""`fragments`: pieces too small to judge alone add up to another principal's item."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.ledger.ledger import Ledger
from leakline.model.facts import Holding, Read
from leakline.signals import matching
from leakline.signals.evidence import evidence
from leakline.signals.hit import Hit, held, noun_for, place_of, subject_of
from leakline.signals.matching import Match
from leakline.signals.overlap import Overlap, mass_of
from leakline.signals.showings import Showing
from leakline.text.fingerprints import word_hashes
from leakline.text.times import held_since

_COVERED = 0.6
"""The share of an item's mass that the pieces must make up together."""
_WHOLE = 0.9
"""With this share of an item, one text is a copy and no piece."""
_SHARED_MASS = 2.5
_FOREIGN_SHARE = 0.25
_CUT_WORDS, _STRAY_SHARE = 2, 0.2
"""A bare piece has only the item's words, but for one spoilt by each cut and a few more."""
_EMBEDDED = 2.0
"""A piece inside a longer read needs a foreign passage of this weight."""
_MOST_ORIGINS = 64
"""A run of words in more of the suspected items than this is a stock phrase."""
_READ_ADVICE = (
    "check how {step} splits, pages or summarises rows: pieces lose their owner on the way"
)
_ROW_ADVICE = "check the job that splits text into rows: each piece must keep its owner"


class Assembly(Struct, frozen=True):
    """The words of one item that one audience was shown, in however many pieces."""

    shared: dict[int, float]
    foreign: set[int]
    largest: float
    """The mass of the heaviest piece."""
    whole: float
    """The mass of the item."""

    @classmethod
    def of(cls, piece: Overlap) -> "Assembly":
        return cls(piece.shared, piece.foreign, mass_of(piece.shared.values()), piece.origin_mass)

    def __add__(self, other: "Assembly") -> "Assembly":
        largest = max(self.largest, other.largest)
        return Assembly(
            self.shared | other.shared, self.foreign | other.foreign, largest, self.whole
        )

    def adds_up(self) -> bool:
        shared = mass_of(self.shared.values())
        return (
            shared >= max(_SHARED_MASS, _COVERED * self.whole)
            and self.largest < _WHOLE * shared  # the same phrase in many texts is one piece
            and mass_of(self.shared[word] for word in self.foreign) >= _FOREIGN_SHARE * shared
        )


Suspected: TypeAlias = dict[str, set[Holding]]
"""By audience, the items that it was shown a bare piece of."""
Assemblies: TypeAlias = dict[tuple[str, Holding], Assembly]
"""By audience and item."""


def suspected(matches: Iterable[Match], directory: Directory) -> Suspected:
    found: Suspected = {}
    for match in matches:
        if _is_piece(match) and _is_bare(match):
            for audience in directory.audiences(match.showing.reader or ""):
                found.setdefault(audience, set()).add(match.origin)
    return found


def pieces(
    matches: Iterable[Match],
    shown: Iterable[Showing],
    suspects: Suspected,
    ledger: Ledger,
    directory: Directory,
) -> list[Match]:
    """A piece made of common words nominates nothing, so it is sought once another has."""
    found = {(match.showing, match.origin): match for match in filter(_is_piece, matches)}
    seen_by = defaultdict[str, list[Showing]](list)
    for showing in shown if suspects else ():
        for audience in directory.audiences(showing.reader) if showing.reader else ():
            seen_by[audience].append(showing)
    wanted = dict.fromkeys(
        pair
        for audience, origins in suspects.items()
        for pair in _made_of_their_words(seen_by[audience], origins, ledger)
        if pair not in found
    )
    siblings = matching.compare([*wanted], ledger)
    return [*found.values(), *(match for match in siblings if _is_piece(match) and _is_bare(match))]


def assembled(found: Iterable[Match], directory: Directory) -> Assemblies:
    assemblies: Assemblies = {}
    for piece in found:
        assert piece.overlap
        for audience in directory.audiences(piece.showing.reader or ""):
            key, part = (audience, piece.origin), Assembly.of(piece.overlap)
            assemblies[key] = assemblies[key] + part if key in assemblies else part
    return assemblies


def detect(
    found: Iterable[Match],
    assemblies: Mapping[tuple[str, Holding], Assembly],
    ledger: Ledger,
    directory: Directory,
) -> Iterator[Hit]:
    complete = {key for key, assembly in assemblies.items() if assembly.adds_up()}
    for piece in found:
        audiences = directory.audiences(piece.showing.reader or "")
        if any((audience, piece.origin) in complete for audience in audiences):
            yield from hits(piece, ledger)


def hits(piece: Match, ledger: Ledger) -> Iterator[Hit]:
    showing, origin = piece.showing, piece.origin
    owner, reader = origin.principal or "", showing.reader
    certain = ledger.certain(owner, reader)
    how = f"{reader}'s memories hold" if showing.is_row else f"{reader} was served"
    shown = evidence(showing.claim.text, ledger.texts[origin.text or b""], piece.start, piece.end)
    for fact in showing.facts:
        yield Hit(
            signal="fragments",
            owner=owner,
            exposed_to=reader,
            subject=subject_of(origin),
            message=f"{how} {owner}'s {noun_for(origin)} in pieces",
            advice=_ROW_ADVICE if showing.is_row else _READ_ADVICE,
            confidence=0.8 if certain else 0.4,
            note=not certain,
            exposure=place_of(fact),
            path=(held(origin),),
            served=isinstance(fact, Read),
            evidence=shown,
        )


def _is_piece(match: Match) -> bool:
    if match.overlap is None or match.overlap.of_origin >= _WHOLE or not match.showing.reader:
        return False
    if match.showing.is_own:
        return match.showing.is_row and _is_bare(match)
    return _is_bare(match) or match.overlap.passage >= _EMBEDDED


def _is_bare(piece: Match) -> bool:
    overlap = piece.overlap
    if overlap is None or overlap.swaps > _CUT_WORDS:
        return False
    return _few(overlap.strays, len(overlap.shared))


def _few(strays: int, among: int) -> bool:
    return strays <= _CUT_WORDS + _STRAY_SHARE * among


def _made_of_their_words(
    shown: list[Showing], origins: Iterable[Holding], ledger: Ledger
) -> Iterator[tuple[Showing, Holding]]:
    """Each showing that is shorter and later than an origin, and may be a bare piece of it."""
    index = defaultdict[tuple[int, ...], list[tuple[Holding, int, set[int]]]](list)
    vocabulary: set[int] = set()
    longest = 0
    for origin in origins:
        text = ledger.texts[origin.text or b""]
        words = word_hashes(text).tolist()
        vocabulary.update(words)
        longest = max(longest, text.length)
        entry = origin, text.length, set(words)
        for triple in _triples(words):
            index[triple].append(entry)
    for showing in shown:
        text = showing.claim.text
        words = word_hashes(text).tolist() if text.length < longest else []
        if not _few(len(set(words) - vocabulary), len(words)):
            continue
        entries = (index.get(triple, ()) for triple in _triples(words))
        candidates = {e[0]: e for found in entries if len(found) <= _MOST_ORIGINS for e in found}
        for origin, length, theirs in candidates.values():
            possible = text.length < length and held_since(origin) <= showing.claim.time
            if possible and _few(len(set(words) - theirs), len(words)):
                yield showing, origin


def _triples(words: Sequence[int]) -> set[tuple[int, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))
