"""From matches to what crossed: adds what only the holdings and the settings can say."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Basis, Holding, Read
from leakline.model.findings import Evidence, Location, Slot
from leakline.text import masking, score
from leakline.text.lookups import TextLookups
from leakline.text.matching import Matcher
from leakline.text.postings import text_code
from leakline.text.reads import ReadColumns
from leakline.text.score import Match, Odds
from leakline.text.segments import stopword
from leakline.text.times import Clock, held_since
from leakline.text.words import Words

_ORIGIN_SLOTS: dict[Basis, Slot] = {
    "row": "row",
    "write": "row",
    "typed": "typed",
    "record": "result",
    "recalled": "history",
    "answer": "answer",
    "result": "result",
}
_MASKED_WORDS = 8


class Crossing(Struct, frozen=True):
    """Text of one principal that is, or may be, before another."""

    fact: Read | Holding
    origin: Holding
    owner: str | None
    """None where several hold the text (see `Evidence.candidates`)."""
    confidence: float
    doubt: str
    """The innocent reading that makes it only a note. Empty for a finding."""
    evidence: Evidence
    item: Holding
    """What leaked, which decides the finding's id: `origin`, or the record that it quotes."""


class Account:
    """What is unexplained in some rows and reads."""

    def __init__(
        self,
        rows: Sequence[Holding],
        reads: ReadColumns,
        lookups: TextLookups,
        settings: Settings,
    ) -> None:
        self._lookups, self._settings = lookups, settings
        self._directory, self._clock = Directory(settings), Clock(settings.clock_tolerance)
        self._matcher = matcher = Matcher(rows, reads, lookups, settings)
        self.meaning = matcher.meaning
        self.crossings = [*self._crossings()]
        self.suspects = [exposure.fact for exposure in matcher.suspects]
        """The rows and reads that may be judged otherwise once more is known."""
        self.with_pieces = [exposure.fact for exposure in matcher.with_pieces]
        """Those that may add up with others of the same reader."""

    def _crossings(self) -> Iterator[Crossing]:
        holdings = self._matcher.library.holdings
        for match in self._matcher.matches:
            if match.score < score.NOTE:  # further odds can only lower it
                continue
            origin, fact = holdings[match.origin.origin], match.exposure.fact
            holders = [holdings[e.origin] for e in match.holders if e.origin in holdings]
            if _is_same_item(fact, origin) or any(
                self._may_read(h, fact) for h in holders or [origin]
            ):
                continue
            match.odds |= self._further_odds(match, origin)
            if match.score >= score.NOTE:
                yield Crossing(
                    fact,
                    origin,
                    None if holders else origin.principal,
                    score.confidence(match.score),
                    "" if match.score >= score.FINDING else score.DOUBTS[match.best_innocence],
                    self._evidence(match, origin, holders),
                    holdings[match.quoted.origin] if match.quoted else origin,
                )

    def _may_read(self, holding: Holding, fact: Read | Holding) -> bool:
        if isinstance(fact, Read):
            return self._directory.may_read(holding, fact.principal or "", fact.roles, fact.user)
        return self._directory.may_read(holding, fact.principal or "")

    def _further_odds(self, match: Match, origin: Holding) -> Odds:
        exposure, odds = match.exposure, Odds()
        if exposure.fact.principal is None:
            odds["unowned"] = score.UNDECIDED
        elif not self._lookups.certain(origin.principal or "", exposure.fact.principal):
            odds["identity"] = score.UNDECIDED
        if exposure.slot == "row" and match.kind != "piece":
            if not self._is_later(match, origin):
                odds["order"] = score.UNDECIDED
            if match.kind in ("segment", "passage") and not self._is_near_copy(match):
                odds["chance"] = -math.inf
        return odds

    def _is_later(self, match: Match, origin: Holding) -> bool:
        """Whether a row surely came after its origin.

        A message comes before the row made from it, one sensor has one clock, and a row that
        repeats several others was merged from them.
        """
        exposure = match.exposure
        row, since = exposure.fact, held_since(origin)
        if origin.time is None or row.time is None:
            return False
        observed = (
            isinstance(row, Holding) and row.basis == origin.basis == "write" and not row.trace_id
        )
        if observed or origin.basis == "typed" or match.merged:
            return since < exposure.time
        return self._clock.latest(since) < exposure.time

    def _is_near_copy(self, match: Match) -> bool:
        """People write alike, and each row is a chance to, so a mere passage does not count."""
        row = self._matcher.library.words(text_code(match.exposure.text.digest))
        shares = (
            (match.end - match.start) / len(row),
            (match.origin_end - match.origin_start) / match.origin.words,
        )
        return max(shares) >= self._settings.similarity_threshold

    def _evidence(self, match: Match, origin: Holding, holders: list[Holding]) -> Evidence:
        exposure, original = match.exposure, self._matcher.library.words(match.origin.text)
        start, end = self._matcher.offsets(match)
        if match.kind == "identifier":
            there, excerpt = (match.origin_start, match.origin_end), "•" * min(end - start, 16)
        else:
            there = original.offsets(match.origin_start, match.origin_end)
            excerpt = _masked(original, match.origin_start, match.origin_end)
        digest = exposure.text.digest.hex()
        return Evidence(
            digest,
            start,
            end,
            excerpt,
            match.kind,
            Location(exposure.slot, exposure.fact.field, digest, start, end),
            Location(_ORIGIN_SLOTS[origin.basis], origin.field, original.text.digest.hex(), *there),
            match.ruled_out,
            tuple(sorted(holder.principal or "" for holder in holders)),
        )


def _is_same_item(fact: Read | Holding, origin: Holding) -> bool:
    """A row under two labels is for `relabel` to report, and a record that names its owner for
    `provenance`."""
    if isinstance(fact, Holding):
        is_row = fact.item_id is not None and (fact.source, fact.item_id) == (
            origin.source,
            origin.item_id,
        )
        return is_row and (fact.text == origin.text or fact.time == origin.time)
    here = fact.trace_id, fact.span_id, fact.text
    return origin.basis == "record" and here == (origin.trace_id, origin.span_id, origin.text)


def _masked(words: Words, start: int, end: int) -> str:
    """The match's first few words as dots, but for stopwords and the very opening of the text."""
    opening = masking.opening(words.text) if start == 0 else ""
    ends = [words.offsets(p, p + 1)[1] for p in range(start, min(end, _MASKED_WORDS))]
    shown = [offset for offset in ends if offset <= len(opening)]
    opening, first = opening[: max(shown, default=0)], start + len(shown)
    last = min(start + _MASKED_WORDS, (start + end + 1) // 2)
    shapes = (stopword(words.hashes[p]) or "•" * min(words.size(p), 12) for p in range(first, last))
    return " ".join(filter(None, (opening, *shapes))) + "…"
