"""Accounts for the text of some rows and reads, and returns what is left unexplained."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Holding, Read
from leakline.text import pieces, postings, rewording, score, verbatim
from leakline.text.alignment import align
from leakline.text.candidates import CandidateBatch, Candidates
from leakline.text.context import Context, Library, contexts
from leakline.text.cut_identifiers import cut_matches, may_hold_a_cut
from leakline.text.fingerprints import WORD
from leakline.text.identifier_matches import identifier_match, public_families
from leakline.text.lookups import TextLookups
from leakline.text.outputs import output_match
from leakline.text.postings import Entry, text_code
from leakline.text.queries import Exposure, Query, read_queries, row_queries
from leakline.text.score import Match
from leakline.text.times import Clock
from leakline.text.vocabulary import Vocabulary

_BATCH_WORDS = 1 << 18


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
        facts: Iterable[Holding | Read] = chain(rows, reads)
        texts = lookups.texts({text_code(fact.text) for fact in facts if fact.text})
        self.library = Library(texts, reads, lookups)
        self.matches: list[Match] = []
        """The best account of each stretch of text, whatever its score."""
        self.suspects: list[Exposure] = []
        """Those that passed the screen, and so may be judged otherwise once more is known."""
        queries = chain(row_queries(rows, texts), read_queries(reads, texts, lookups, self._clock))
        self._pieces: list[pieces.Piece] = []
        scraps: list[Exposure] = []
        for batch in _batches(queries):
            self._match(CandidateBatch(batch, lookups, self._clock))
            self.library.release()
            scraps += (e for query in batch for e in query.exposures if may_hold_a_cut(e))
        directory = Directory(settings)
        cuts = [*cut_matches(scraps, lookups, directory)]
        self.library.fetch(match.origin for match in cuts)
        self.matches += (match for match in cuts if self.library.has(match.origin))
        self.matches += pieces.assemble(self._pieces, directory)
        self.suspects += (*scraps, *(piece.match.exposure for piece in self._pieces))

    def _match(self, batch: CandidateBatch) -> None:
        lookups, library = self._lookups, self.library
        candidates = batch.candidates()
        vocabulary = Vocabulary(batch.columns.stems, lookups)
        lines = defaultdict[int, list[rewording.Line]](list)
        for query, line in rewording.lines(batch, vocabulary, 2):
            lines[query].append(line)
        library.fetch(entry for found in candidates.values() for entry in found.origins(batch))
        numbers = [number for found in candidates.values() for number in found.identifiers]
        families = set(batch.columns.identifiers["family"][numbers].tolist())
        public = public_families(families, lookups, self._clock) if families else set()
        found: list[list[Match]] = []
        for query, context in contexts(batch, sorted({*candidates, *lines}), library, lookups):
            matches = [
                *self._repeats(context, candidates.get(query, Candidates()), vocabulary, public)
            ]
            for line in lines.get(query, ()):
                if not _is_covered(line.start - context.offset, line.end - context.offset, matches):
                    matches += rewording.rewording_matches(context, line, vocabulary, score.NOTE)
            if matches:
                found.append(matches)
                self.suspects.append(context.exposure)
        library.fetch(
            entry for matches in found for m in matches for entry in (m.origin, *m.holders)
        )
        for matches in found:
            self.matches += self._strongest(
                [match for match in matches if library.has(match.origin)]
            )

    def _repeats(
        self, context: Context, candidates: Candidates, vocabulary: Vocabulary, public: set[int]
    ) -> Iterator[Match]:
        library, exact = self.library, list[Match]()
        for segment in candidates.segments:
            start, end = context.span(segment)
            if not any(
                m.start <= start and end <= m.end and m.score >= score.FINDING for m in exact
            ):
                exact += filter(None, [verbatim.segment_match(context, segment)])
        yield from exact
        for origin, start, end in candidates.passages:
            start, end = start - context.offset, end - context.offset
            if origin.who != context.exposure.who and library.has(origin):
                settled = _is_covered(start, end, exact, whole=True)
                if not (settled and any(m.score >= score.FINDING for m in exact)):
                    yield from self._passages(context, origin, start, end, settled)
        yield from filter(
            None, (identifier_match(context, n, public) for n in candidates.identifiers)
        )
        segments = defaultdict[Entry, list[int]](list)
        for origin, segment in candidates.outputs:
            if library.has(origin):
                segments[origin].append(segment)
        for origin, repeated in segments.items():
            if origin.source == postings.HISTORY:
                is_theirs = self._follows_typing(origin)
                match = verbatim.recalled_match(context, origin, repeated[0], is_theirs)
            else:
                match = output_match(context, origin, repeated, vocabulary)
            yield from filter(None, [match])

    def _passages(
        self, context: Context, origin: Entry, start: int, end: int, settled: bool
    ) -> Iterator[Match]:
        for run in align(context.words, self.library.words(origin.text), start, end):
            if piece := pieces.piece(context, origin, run):
                self._pieces.append(piece)
            if not settled and (match := verbatim.passage_match(context, origin, run)):
                yield match

    def _follows_typing(self, recalled: Entry) -> bool:
        follows = self.library.holdings[recalled.origin].follows
        code = recalled.who ^ text_code(follows or b"")
        before = self._lookups.origins([code]).get(code)
        return before is not None and before.basis == "typed"

    def _strongest(self, matches: list[Match]) -> list[Match]:
        """A leaked text shares phrases with others by chance. Each stretch has one origin."""
        kept: list[tuple[int, int, Match]] = []
        for match in sorted(matches, key=_strongest_first):
            start, end = self.offsets(match)
            overlap = sum(max(0, min(end, b) - max(start, a)) for a, b, _ in kept)
            if 2 * overlap <= end - start:
                kept.append((start, end, match))
        return [match for *_, match in kept]

    def offsets(self, match: Match) -> tuple[int, int]:
        if match.kind == "identifier":
            return match.start, match.end
        return self.library.words(text_code(match.exposure.text.digest)).offsets(
            match.start, match.end
        )


def _strongest_first(match: Match) -> tuple[bool, bool, float, int, int, int]:
    weak = match.kind in ("identifier", "output", "rewording")
    strength = match.odds["chance"]
    return (
        match.score < score.FINDING and weak,
        weak,
        -strength,
        match.origin.time,
        match.origin.origin,
        match.start,
    )


def _is_covered(start: int, end: int, matches: Iterable[Match], *, whole: bool = False) -> bool:
    covered = {
        p
        for m in matches
        if m.kind in ("item", "segment") or (m.kind == "passage" and m.score >= score.FINDING)
        for p in range(max(start, m.start), min(end, m.end))
    }
    return len(covered) >= (end - start) * (1 if whole else 0.5)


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
