"""Accounts for the text of some rows and reads, and returns what is left unexplained."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Holding, Read
from leakline.text import pieces, postings, rewording, score, verbatim
from leakline.text.alignment import align
from leakline.text.candidates import CandidateBatch, Candidates
from leakline.text.circulation import with_public_origins
from leakline.text.context import Context, Library, contexts
from leakline.text.cut_identifiers import cut_matches, may_hold_a_cut
from leakline.text.embeddings import embedder
from leakline.text.fingerprints import WORD
from leakline.text.identifier_matches import identifier_match, public_families
from leakline.text.line_candidates import Line, lines
from leakline.text.lookups import TextLookups
from leakline.text.meaning import Meaning
from leakline.text.outputs import output_match
from leakline.text.postings import Entry, text_code
from leakline.text.queries import Exposure, Query, read_queries, row_queries
from leakline.text.score import Match
from leakline.text.times import Clock

_BATCH_WORDS = 1 << 18


class _Outcome(Struct):
    """What one exposure may repeat."""

    matches: list[Match] = []
    pieces: "list[pieces.Piece]" = []
    is_suspect: bool = False


class Matcher:
    def __init__(
        self,
        rows: Sequence[Holding],
        reads: Sequence[Read],
        lookups: TextLookups,
        settings: Settings,
    ) -> None:
        self._lookups, self._settings = lookups, settings
        self._clock = Clock(settings.clock_tolerance)
        self.meaning = Meaning(embedder(settings.semantic_model)) if settings.semantic else None
        facts: Iterable[Holding | Read] = chain(rows, reads)
        texts = lookups.texts({text_code(fact.text) for fact in facts if fact.text})
        self.library = Library(texts, reads, lookups)
        self.matches: list[Match] = []
        """The best account of each stretch of text, whatever its score."""
        self.suspects: list[Exposure] = []
        """Those that passed the screen, and so may be judged otherwise once more is known."""
        self._pieces: list[pieces.Piece] = []
        scraps: list[Exposure] = []
        queries = chain(row_queries(rows, texts), read_queries(reads, texts, lookups, self._clock))
        for batch in _batches(queries):
            self._match(CandidateBatch(batch, lookups, self._clock))
            self.library.release()
            scraps += (each for query in batch for each in query.exposures if may_hold_a_cut(each))
        directory = Directory(settings)
        cuts = [*cut_matches(scraps, lookups, directory)]
        self.library.fetch(match.origin for match in cuts)
        self.matches += (match for match in cuts if self.library.has(match.origin))
        self.matches += pieces.assemble(self._pieces, directory)
        self.suspects += scraps
        for match in with_public_origins(self.matches, self.library, lookups, self._clock):
            match.odds["public"] = -math.inf

    def offsets(self, match: Match) -> tuple[int, int]:
        """The characters of the exposure that matched."""
        if match.kind == "identifier":
            return match.start, match.end
        return self.library.words(text_code(match.exposure.text.digest)).offsets(
            match.start, match.end
        )

    def _match(self, batch: CandidateBatch) -> None:
        weigher = _Weigher(batch, self.library, self._lookups, self.meaning)
        # What is nothing for a reader who holds nothing is nothing for a system prompt's many.
        popular = [query for query in weigher.queries if len(batch.queries[query].exposures) > 2]
        strangers = weigher.weigh(
            [(query, _before_a_stranger(batch.queries[query])) for query in popular]
        )
        idle = {
            query
            for query, outcome in zip(popular, strangers, strict=True)
            if not outcome.is_suspect
        }
        exposures = [
            (q, each)
            for q in weigher.queries
            if q not in idle
            for each in batch.queries[q].exposures
        ]
        outcomes = weigher.weigh(exposures)
        self.library.fetch(
            e for each in outcomes for m in each.matches for e in (m.origin, *m.holders)
        )
        for (_, exposure), outcome in zip(exposures, outcomes, strict=True):
            self.suspects += [exposure] * outcome.is_suspect
            self._pieces += outcome.pieces
            self.matches += self._strongest(
                [m for m in outcome.matches if self.library.has(m.origin)]
            )

    def _strongest(self, matches: list[Match]) -> list[Match]:
        """A leaked text shares phrases with others by chance. Each stretch has one origin."""
        kept: list[tuple[int, int, Match]] = []
        for match in sorted(matches, key=_strongest_first):
            start, end = self.offsets(match)
            overlap = sum(max(0, min(end, b) - max(start, a)) for a, b, _ in kept)
            if 2 * overlap <= end - start:
                kept.append((start, end, match))
        return [match for *_, match in kept]


class _Weigher:
    """Fetches what one batch's candidates refer to, and weighs them for any exposure."""

    def __init__(
        self, batch: CandidateBatch, library: Library, lookups: TextLookups, meaning: Meaning | None
    ) -> None:
        self._meaning = meaning
        self._batch, self._library, self._lookups = batch, library, lookups
        self._candidates = candidates = batch.candidates()
        self._lines = defaultdict[int, list[Line]](list)
        for query, line in lines(
            batch, rewording.SLACK_WITH_MEANING if meaning else rewording.SLACK
        ):
            self._lines[query].append(line)
        self.queries = sorted({*candidates, *self._lines})
        library.fetch(entry for found in candidates.values() for entry in found.origins(batch))
        library.fetch_inputs(entry for found in candidates.values() for entry, _ in found.outputs)
        numbers = [number for found in candidates.values() for number in found.identifiers]
        families = set(batch.columns.identifiers["family"][numbers].tolist())
        self._public = public_families(families, lookups, batch.clock) if families else set()

    def weigh(self, exposures: Sequence[tuple[int, Exposure]]) -> list[_Outcome]:
        """`exposures` come with the number of their query."""
        outcomes, unsettled = [], []
        for query, context in contexts(self._batch, exposures, self._library, self._lookups):
            outcomes.append(
                outcome := self._repeats(context, self._candidates.get(query, Candidates()))
            )
            for line in self._lines.get(query, ()):
                outcome.is_suspect = True
                start, end = line.start - context.offset, line.end - context.offset
                if _covered(start, end, filter(_settles, outcome.matches)) < 0.5:
                    unsettled.append((outcome, context, line))
        self._library.fetch_portfolios(
            who for _, context, line in unsettled for who in (context.exposure.who, *line.nominees)
        )
        for outcome, context, line in unsettled:
            outcome.matches += rewording.rewording_matches(context, line, self._meaning)
        return outcomes

    def _repeats(self, context: Context, candidates: Candidates) -> _Outcome:
        outcome = _Outcome()
        matches = outcome.matches
        for segment in candidates.segments:
            if _covered(*context.span(segment), filter(_is_evident, matches)) < 1:
                matches += filter(None, [verbatim.segment_match(context, segment)])
        for origin, start, end in candidates.passages:
            if origin.who != context.exposure.who and self._library.has(origin):
                self._add_passages(
                    context, origin, start - context.offset, end - context.offset, outcome
                )
        matches += filter(None, self._outputs(context, candidates))
        matches += filter(
            None, (identifier_match(context, n, self._public) for n in candidates.identifiers)
        )
        outcome.is_suspect = bool(matches or outcome.pieces)
        return outcome

    def _add_passages(
        self, context: Context, origin: Entry, start: int, end: int, outcome: _Outcome
    ) -> None:
        """Sentences of one origin may be parts of a longer passage, so they do not settle it."""
        settled = [
            match
            for match in outcome.matches
            if match.kind == "item"
            or match.end - match.start == len(context.words)
            or (_is_evident(match) and (match.kind == "passage" or match.origin != origin))
        ]
        is_settled = _covered(start, end, settled) == 1
        if is_settled and len(context.words) >= origin.words:
            return
        for run in align(context.words, self._library.words(origin.text), start, end):
            outcome.pieces += filter(None, [pieces.piece(context, origin, run)])
            if not is_settled:
                outcome.matches += filter(None, [verbatim.passage_match(context, origin, run)])

    def _outputs(self, context: Context, candidates: Candidates) -> Iterator[Match | None]:
        segments = defaultdict[Entry, list[int]](list)
        for origin, segment in candidates.outputs:
            if origin.who != context.exposure.who and self._library.has(origin):
                segments[origin].append(segment)
        for origin, repeated in segments.items():
            if origin.source != postings.HISTORY:
                yield output_match(context, origin, repeated)
            elif self._follows_typing(origin):
                yield verbatim.recalled_match(context, origin, repeated[0])

    def _follows_typing(self, recalled: Entry) -> bool:
        """Otherwise a message in a history may be an example that every prompt has."""
        code = recalled.who ^ text_code(self._library.holdings[recalled.origin].follows or b"")
        before = self._lookups.origins([code]).get(code)
        return before is not None and before.basis == "typed"


def _before_a_stranger(query: Query) -> Exposure:
    first = query.exposures[0]
    fact = Read(first.fact.source, None, text=first.fact.text, cached=True)
    return Exposure(fact, query.text, postings.NOBODY, first.slot, query.as_of, first.authored)


def _is_evident(match: Match) -> bool:
    return match.score >= score.FINDING


def _settles(match: Match) -> bool:
    """Whether a match says where its words are from, be that innocent or not."""
    return match.kind != "identifier" and match.odds["chance"] >= score.FINDING


def _covered(start: int, end: int, matches: Iterable[Match]) -> float:
    """The share of words `start` to `end` that are in a match."""
    places = {p for m in matches for p in range(max(start, m.start), min(end, m.end))}
    return len(places) / (end - start)


def _strongest_first(match: Match) -> tuple[bool, bool, float, int, int, int]:
    is_verbatim = match.kind in ("item", "segment", "passage")
    chance = match.odds["chance"]
    # A passage of two filled templates may run across lines that each have an origin.
    is_exact = match.kind in ("item", "segment")
    is_weak = not _is_evident(match) and not (is_exact and chance >= score.FINDING)
    return is_weak, not is_verbatim, -chance, match.origin.time, match.origin.origin, match.start


def _batches(queries: Iterable[Query]) -> Iterator[list[Query]]:
    batch: list[Query] = []
    size = 0
    for query in queries:
        batch.append(query)
        size += len(query.text.words) // WORD.itemsize
        if size > _BATCH_WORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
