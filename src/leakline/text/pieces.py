"""Adds up pieces of one item that are each too small to judge."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.text import score
from leakline.text.alignment import Block, cut_cost
from leakline.text.context import Context
from leakline.text.postings import Entry
from leakline.text.score import Match
from leakline.text.verbatim import PairEvidence
from leakline.text.words import Words

_COVERED = 0.5
"""The share of an item's words that its pieces must make up."""
_LARGEST = 0.85
"""A text that is more of an item than this is a copy and no piece."""


class Piece(Struct, frozen=True):
    match: Match
    weights: dict[int, float]
    """By place in the origin, what the pair that ends there says."""
    cut: float
    """How unlikely a text of the reader's own is to stop where this one does."""
    is_telling: bool
    """It has a pair that is neither common nor the reader's. One that has none counts only if it
    is a whole text, and only beside one that has."""

    @property
    def line(self) -> tuple[int, int]:
        """The same for all the items that one line may be a piece of."""
        return id(self.match.exposure), self.match.start


def piece(context: Context, origin: Entry, run: list[Block]) -> Piece | None:
    """A line that is nothing but a run of the origin's words. A cut may spoil one at each end."""
    words, original = context.words, context.library.words(origin.text)
    block = max(run, key=lambda block: block.size)
    start, end = words.around(block.start)[0], words.around(block.end - 1)[1]
    first, last = words.offsets(start, end)
    if last - first > _LARGEST * original.text.length or original.is_structured:
        return None
    if context.exposure.slot == "typed" or not _is_bare(words, original, block, start, end):
        return None
    places = set(range(block.start, block.end))
    evidence = PairEvidence(context, origin, block.start, block.end)
    is_telling = bool(evidence.weigh(places, hindsight=False)[0])
    if not is_telling and end - start < len(words):
        return None
    weights, _ = evidence.weigh(places, hindsight=True)
    match = Match(
        exposure=context.exposure,
        origin=origin,
        kind="piece",
        start=start,
        end=end,
        origin_start=block.origin - (block.start - start),
        origin_end=block.origin_end + (end - block.end),
        odds={"chance": score.PRIORS[context.exposure.slot] - math.log(context.population or 1)},
    )
    cut = cut_cost(original, match.origin_end)
    in_origin = {place - block.start + block.origin: weight for place, weight in weights.items()}
    return Piece(match, in_origin, cut, is_telling)


def _is_bare(words: Words, original: Words, block: Block, start: int, end: int) -> bool:
    """Whether the line has nothing beside the block but, at either end, part of the next word."""
    before, after = block.start - start, end - block.end
    if before > (block.origin > 0) or after > (block.origin_end < len(original)):
        return False
    cut = [(start, block.origin - 1)] * before + [(end - 1, block.origin_end)] * after
    return all(words.size(here) < original.size(there) for here, there in cut)


def assemble(pieces: Iterable[Piece], directory: Directory) -> Iterator[Match]:
    """The pieces that together make up most of an item for one reader, or for a declared group.

    A piece that fits several items goes to the one with the most evidence.
    """
    groups = defaultdict[tuple[str, int], list[Piece]](list)
    for each in pieces:
        reader = each.match.exposure.fact.principal
        for audience in directory.audiences(reader) if reader else ():
            groups[audience, each.match.origin.origin].append(each)
    taken: set[tuple[int, int]] = set()
    for _, group in sorted(groups.items(), key=lambda item: (-_chance(item[1]), item[0])):
        free = [each for each in group if each.line not in taken]
        if (chance := _chance(free)) > -math.inf:
            taken.update(each.line for each in free)
            yield from (structs.replace(each.match, odds={"chance": chance}) for each in free)


def _chance(pieces: list[Piece]) -> float:
    """The odds against chance for pieces of one item."""
    if not any(each.is_telling for each in pieces):
        return -math.inf
    stretches = {(each.match.origin_start, each.match.origin_end) for each in pieces}
    covered = {place for stretch in stretches for place in range(*stretch)}
    longest = max(end - start for start, end in stretches)
    if len(covered) < max(_COVERED * pieces[0].match.origin.words, longest + 2):
        return -math.inf
    weights = {place: weight for each in pieces for place, weight in each.weights.items()}
    prior = max(each.match.score for each in pieces)
    rarity = math.fsum(weights.values())
    return prior + score.length_evidence(len(covered)) + rarity + _seams(pieces)


def _seams(pieces: list[Piece]) -> float:
    """The evidence from pieces that go on just where another stops, or in the word that it cut."""
    starts = {each.match.origin_start for each in pieces}
    ends = {each.match.origin_end: each.cut for each in pieces}
    return math.fsum(odds for end, odds in ends.items() if not starts.isdisjoint((end - 1, end)))
