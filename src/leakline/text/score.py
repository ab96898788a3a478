"""The one score: the log odds, in nats, that a text was taken from an owner.

    score = log P(text | taken from this owner) - log P(text | the best innocent source)

A match carries its odds against each innocent source that applies, and its score is the least of
them. The constants were set on other seeds than those that docs/benchmarks.md reports.
"""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from leakline.model.findings import MatchKind, Slot
from leakline.text.postings import Entry
from leakline.text.queries import Exposure

Innocence: TypeAlias = Literal[
    "chance", "stock", "public", "order", "typed", "alike", "unowned", "identity"
]
Odds: TypeAlias = dict[Innocence, float]

FINDING, NOTE = 1.0, -1.0
"""The least score of a finding and of a note."""
UNDECIDED = 0.0
"""The odds against an innocent source that the data cannot rule out."""

PRIORS: Mapping[Slot, float] = {
    "read": -2.5,
    "prompt": -2.5,
    "history": -2.5,
    "typed": -2.5,
    "result": -3.0,
    "document": -4.0,
    "row": -8.0,
    "arguments": -11.0,
    "past_output": -11.0,
    "output": -11.0,
    "answer": -11.0,
}
"""The log odds that unexplained text in a slot is another's. Prompts and reads carry users' own
words, whereas a model or a person writing freely repeats a phrase by chance."""

PER_LOG_WORD = 4.0
"""Evidence from length alone. It grows slowly, since the words of a sentence predict each other."""
PER_PAIR = 0.5
"""The share of a pair's surprisal that counts, since each term is in two pairs."""
WHOLE_ROW = 2.0
"""A store closes the world: what equals a whole row was very likely read from it."""
PART = 1.5
"""An item leaks whole more often than in part."""
PART_OF_A_RECORD = 5.0
"""An order or a booking quotes the catalogue, so a part of one says less than a part of prose."""
PER_STRANGENESS = 1.5
"""See `Context.strangeness`."""
PER_LOG_FIELDS, FEW_FIELDS = 2.0, 3
"""A value among many short fields is more often a catalogue's or an API's than a memory."""
ANOTHER_FILLING = 4.0
"""Against an inexact match in a form that several fill in, as generated memories are."""
MANY = 5
"""A segment that so many hold is a template or a stock phrase, unless it spread from one."""
SENTENCE_WORDS = 12
UNSEEN_PRINCIPALS = 16
"""Added to the population, since among a few users even everyday words have one holder."""
_NOT_PUBLIC, _PER_HOLDER = 7.0, 3.2
"""However long it is, a text that two hold may be public. Each further holder who came by it
independently makes that likelier."""

_EVEN, _SLOPE = 0.7, 1.3
"""From a score to a probability. Fitted to the share of matches that were planted leaks."""

DOUBTS: Mapping[Innocence, str] = {
    "chance": "it may be chance",
    "stock": "both may have said it",
    "public": "others hold it too",
    "order": "which came first is unknown",
    "typed": "the reader may have typed it",
    "alike": "their records may be alike",
    "unowned": "the row has no owner",
    "identity": "the two may be one person",
}
"""Why a match is only a note."""
_RULED_OUT: Mapping[Innocence, str] = {
    "chance": "It is too unlikely to have come about by chance in such a place.",
    "stock": "It is too long for two people to have written it independently.",
    "public": "Too few others came by it independently for it to be public.",
    "typed": "It stands in the part of a template that the application fills.",
}
_ALWAYS_RULED_OUT = (
    "The reader had not typed or stored it by then.",
    "Nobody else was shown it before its owner had it.",
)


class Match(Struct, kw_only=True, gc=False, eq=False):
    """Words `start` to `end` of an exposure may come from `origin`."""

    exposure: Exposure
    origin: Entry
    kind: MatchKind
    start: int
    end: int
    origin_start: int
    origin_end: int
    """For an identifier all four count characters, and otherwise words."""
    odds: Odds
    holders: tuple[Entry, ...] = ()
    """Where several hold the text and none is its likely source: all of them."""
    speakers: frozenset[int] = frozenset()
    """All who had the same words in a conversation of their own."""
    merged: bool = False
    """The exposure is a row made up of parts from several principals."""
    quoted: Entry | None = None
    """For an output: the owner's text whose identifier it repeats, such as their order record."""

    @property
    def score(self) -> float:
        return min(self.odds.values())

    @property
    def best_innocence(self) -> Innocence:
        return min(self.odds, key=self.odds.__getitem__)

    @property
    def ruled_out(self) -> tuple[str, ...]:
        weighed = (name for name, odds in self.odds.items() if odds >= FINDING)
        return (*_ALWAYS_RULED_OUT, *filter(None, map(_RULED_OUT.get, weighed)))


def confidence(score: float) -> float:
    """The probability that a match with this score is a leak."""
    return round(min(0.99, 1 / (1 + math.exp(_SLOPE * (_EVEN - score)))), 2)


def length_evidence(words: float) -> float:
    return PER_LOG_WORD * math.log(max(words, 1))


def surprisal(holders: float, population: int) -> float:
    """How unlikely a given principal is to hold something that so many others do."""
    return math.log((population + UNSEEN_PRINCIPALS) / (holders + 0.5))


def against_public(independent_holders: int) -> float:
    """`independent_holders` leaves out the owner and the reader."""
    return _NOT_PUBLIC - _PER_HOLDER * independent_holders
