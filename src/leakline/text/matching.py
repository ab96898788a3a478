"""Accounts for the text of some rows and reads, and returns what is left unexplained."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, compress, count, pairwise, starmap
from operator import attrgetter

import numpy as np
from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Holding, Read
from leakline.processes import forked_map, usable_processes
from leakline.text import pieces, postings, score
from leakline.text.arrays import run_starts
from leakline.text.attribution import with_likelier_owners
from leakline.text.candidates import CandidateBatch
from leakline.text.circulation import with_public_origins
from leakline.text.cut_identifiers import cut_matches, may_hold_a_cut
from leakline.text.embeddings import embedder
from leakline.text.fingerprints import WORD
from leakline.text.library import Library
from leakline.text.lookups import TextLookups
from leakline.text.meaning import Meaning
from leakline.text.postings import Entry, text_code
from leakline.text.queries import Exposure, Queries, read_queries, row_queries
from leakline.text.reads import ReadColumns
from leakline.text.score import Match
from leakline.text.times import Clock
from leakline.text.weighing import Weigher

_BATCH_WORDS = 1 << 18
_SHARED_BATCH_WORDS = 1 << 16
"""Smaller batches spread evenly over processes."""


class _Matched(Struct):
    """What some queries gave."""

    matches: list[Match] = []
    suspects: list[Exposure] = []
    pieces: "list[pieces.Piece]" = []
    scraps: list[Exposure] = []
    """Those that may hold a part of an identifier."""


class Matcher:
    def __init__(
        self,
        rows: Sequence[Holding],
        reads: ReadColumns,
        lookups: TextLookups,
        settings: Settings,
    ) -> None:
        self._lookups, self._settings = lookups, settings
        self._clock = Clock(settings.clock_tolerance)
        self.meaning = Meaning(embedder(settings.semantic_model)) if settings.semantic else None
        self.library = Library(reads.requests, lookups)
        queries = [row_queries(rows, reads.texts), read_queries(reads, lookups, self._clock)]
        matched, directory = self._match_all(queries), Directory(settings)
        scraps = matched.scraps
        matches = [
            *matched.matches,
            *cut_matches(scraps, lookups, directory),
            *pieces.assemble(matched.pieces, directory),
        ]
        self.library.fetch(e for m in matches for e in (m.origin, m.quoted, *m.holders) if e)
        self.library.fetch_texts(text_code(match.exposure.text.digest) for match in matches)
        self.matches = [match for match in matches if self.library.has(match.origin)]
        """The best account of each stretch of text, whatever its score."""
        self.suspects = matched.suspects
        """Those that passed the screen, and so may be judged otherwise once more is known."""
        self.with_pieces = [*scraps, *(piece.match.exposure for piece in matched.pieces)]
        """Those that may add up with others of the same reader."""
        for match in with_public_origins(self.matches, self.library, lookups, self._clock):
            match.odds["public"] = -math.inf
        for match in [*with_likelier_owners(self.matches)]:
            match.odds["public"] = min(match.odds.get("public", math.inf), score.UNDECIDED)

    def offsets(self, match: Match) -> tuple[int, int]:
        """The characters of the exposure that matched."""
        if match.kind == "identifier":
            return match.start, match.end
        return self.library.words(text_code(match.exposure.text.digest)).offsets(
            match.start, match.end
        )

    def _match_all(self, queries: list[Queries]) -> _Matched:
        # Each batch looks the commonest words up again. Twice the size takes about 35 MB more.
        words = _BATCH_WORDS * (2 if self._lookups.searches_parts else 1)
        by_kind, processes = [[*_batches(each, words)] for each in queries], 1
        # The embedding model has threads of its own, which a fork would break.
        if max(map(len, by_kind)) > 1 and self._lookups.survives_fork and not self.meaning:
            processes = usable_processes(self._settings.workers)
        if processes > 1:
            by_kind = [[*_batches(each, _SHARED_BATCH_WORDS)] for each in queries]
        batches, total = [*chain(*by_kind)], _Matched()
        for more in forked_map(lambda n: self._match(batches[n]), range(len(batches)), processes):
            total.matches += more.matches
            total.suspects += more.suspects
            total.pieces += more.pieces
            total.scraps += more.scraps
        return total

    def _match(self, queries: Queries) -> _Matched:
        batch, matched = CandidateBatch(queries, self._lookups, self._clock), _Matched()
        weigher = Weigher(batch, self.library, self._lookups, self.meaning)
        # What is nothing for a reader who holds nothing is nothing for a system prompt's many.
        shown = weigher.exposures
        popular = [query for query, exposures in shown.items() if len(exposures) > 2]
        strangers = weigher.weigh(
            [(q, _before_a_stranger(shown[q][0], queries.as_of.item(q))) for q in popular]
        )
        idle = {
            query
            for query, outcome in zip(popular, strangers, strict=True)
            if not outcome.is_suspect
        }
        exposures = [(q, each) for q in shown if q not in idle for each in shown[q]]
        outcomes = weigher.weigh(exposures)
        self.library.fetch(
            e for each in outcomes for m in each.matches for e in (m.origin, *m.holders)
        )
        for (_, exposure), outcome in zip(exposures, outcomes, strict=True):
            matched.suspects += [exposure] * outcome.is_suspect
            matched.pieces += outcome.pieces
            matched.matches += self._strongest(
                [m for m in outcome.matches if self.library.has(m.origin)]
            )
        self.library.release()
        for query in compress(count(), map(attrgetter("edges"), queries.texts)):
            matched.scraps += filter(may_hold_a_cut, shown.get(query) or queries.exposures(query))
        return matched

    def _strongest(self, matches: list[Match]) -> list[Match]:
        """A leaked text shares phrases with others by chance. Each stretch has one origin."""
        kept: list[tuple[int, int, Match]] = []
        for match in sorted(matches, key=_strongest_first):
            start, end = self.offsets(match)
            overlap = sum(max(0, min(end, b) - max(start, a)) for a, b, _ in kept)
            if 2 * overlap <= end - start:
                kept.append((start, end, match))
                if match.kind == "output":
                    match.quoted = _quoted_by(match, matches)
        return [match for *_, match in kept]


def _before_a_stranger(first: Exposure, time: int) -> Exposure:
    fact = Read(first.fact.source, None, text=first.fact.text, cached=True)
    return Exposure(fact, first.text, postings.NOBODY, first.slot, time, first.authored)


def _quoted_by(output: Match, matches: list[Match]) -> Entry | None:
    """The earliest text of the output's owner that has one of its identifiers."""
    origins = (m.origin for m in matches if m.kind == "identifier")
    theirs = (origin for origin in origins if origin.who == output.origin.who)
    return min(theirs, key=lambda origin: (origin.time, origin.origin), default=None)


def _strongest_first(match: Match) -> tuple[bool, bool, float, int, int, int]:
    is_verbatim = match.kind in ("item", "segment", "passage")
    chance = match.odds["chance"]
    # A passage of two filled templates may run across lines that each have an origin.
    is_exact = match.kind in ("item", "segment")
    is_weak = match.score < score.FINDING and not (is_exact and chance >= score.FINDING)
    return is_weak, not is_verbatim, -chance, match.origin.time, match.origin.origin, match.start


def _batches(queries: Queries, words: int) -> Iterator[Queries]:
    sizes = np.array([len(text.words) for text in queries.texts], np.intp) // WORD.itemsize
    starts = np.flatnonzero(run_starts((sizes.cumsum() - sizes) // words)).tolist()
    return starmap(queries.between, pairwise([*starts, len(sizes)]))
