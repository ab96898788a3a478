"""Weighs the candidates of one batch, for each exposure and by each way of repeating a text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from leakline.text import pieces, postings, rewording, score, verbatim
from leakline.text.alignment import align, has_swap
from leakline.text.attribution import speakers_of
from leakline.text.candidates import CandidateBatch, Candidates
from leakline.text.context import MODEL_SLOTS, Context
from leakline.text.identifier_matches import identifier_match, public_families
from leakline.text.library import Library
from leakline.text.line_candidates import lines
from leakline.text.lookups import TextLookups
from leakline.text.meaning import Meaning
from leakline.text.output_candidates import Output, output_candidates
from leakline.text.outputs import is_reused, output_match
from leakline.text.passage_candidates import Passage, passages
from leakline.text.postings import Entry, text_code
from leakline.text.queries import Exposure
from leakline.text.readers import Readers
from leakline.text.rewording_model import PRIORS, PRIORS_WITH_MEANING
from leakline.text.score import Match

_Candidate = TypeVar("_Candidate")

_RIVALS = 5
"""Origins that are aligned with one place. Formulaic text would otherwise try hundreds."""
_FORM = 0.5
"""A text with this share of a line's words, and others swapped in, fills the same form."""
_SETTLED = 0.5
"""A line with this share of its words accounted for is not looked at as a rewording."""


class Outcome(Struct):
    """What one exposure may repeat."""

    matches: list[Match] = []
    pieces: "list[pieces.Piece]" = []
    is_suspect: bool = False
    fillings: dict[int, set[int]] = {}
    """By the start of a line, who has a text with most of its words, and others swapped in."""

    def is_form(self, line: int) -> bool:
        """Whether several fill the same form."""
        return len(self.fillings.get(line, ())) > 1


class Weigher:
    """Fetches what one batch's candidates refer to, and weighs them for any exposure."""

    def __init__(
        self, batch: CandidateBatch, library: Library, lookups: TextLookups, meaning: Meaning | None
    ) -> None:
        self._meaning = meaning
        self._batch, self._library, self._lookups = batch, library, lookups
        self._candidates, origins = batch.candidates()
        self._passages = _by_query(passages(batch))
        self._outputs = _by_query((o.query, o) for o in self._possible(output_candidates(batch)))
        self._lines = _by_query(lines(batch, PRIORS_WITH_MEANING if meaning else PRIORS))
        self._compared = {*self._passages, *(q for q, c in self._candidates.items() if c.segments)}
        queries = sorted({*self._candidates, *self._passages, *self._outputs, *self._lines})
        self.exposures = {query: batch.queries.exposures(query) for query in queries}
        """Those of each query that has a candidate."""
        self._fetch(origins)
        numbers = [number for found in self._candidates.values() for number in found.identifiers]
        families = set(batch.columns.identifiers["family"][numbers].tolist())
        self._public = public_families(families, lookups, batch.clock) if families else set()

    def _fetch(self, origins: set[Entry]) -> None:
        """`origins` are those of the segments and identifiers."""
        edited = [passage.origin for found in self._passages.values() for passage in found]
        earlier = [output.origin for found in self._outputs.values() for output in found]
        self._library.add(self._batch.columns, self.exposures)
        self._library.fetch([*origins, *edited, *earlier])
        firsts = {query: exposures[0] for query, exposures in self.exposures.items()}
        from_models = (e for q, e in firsts.items() if e.slot in MODEL_SLOTS or q in self._outputs)
        self._library.fetch_inputs(earlier, from_models)

    def weigh(self, exposures: Sequence[tuple[int, Exposure]]) -> list[Outcome]:
        """`exposures` come with the number of their query."""
        if not exposures:
            return []
        outcomes, unsettled = [], []
        readers = Readers(self._batch, exposures, self._compared, self._lookups)
        for number, (query, _) in enumerate(exposures):
            context = Context(readers, number, self._library)
            outcomes.append(outcome := self._repeats(context, query))
            for line in self._lines.get(query, ()):
                start, end = line.start - context.offset, line.end - context.offset
                if _covered(start, end, filter(_settles, outcome.matches)) < _SETTLED:
                    unsettled.append((outcome, context, line))
        self._library.fetch_portfolios(
            who for _, context, line in unsettled for who in (context.exposure.who, *line.nominees)
        )
        for outcome, context, line in unsettled:
            fillers = outcome.fillings.get(line.start - context.offset, set())
            outcome.matches += rewording.rewording_matches(context, line, self._meaning, fillers)
            outcome.is_suspect |= bool(outcome.matches)
        return outcomes

    def _possible(self, outputs: list[Output]) -> Iterator[Output]:
        """Leaves out those that need a sign of reuse, and that no exposure has one for."""
        firsts = self._lookups.origins({o.origin.origin for o in outputs if o.needs_reuse})
        for output in outputs:
            if not output.needs_reuse or (
                (first := firsts.get(output.origin.origin))
                and any(is_reused(e, first) for e in self._batch.queries.exposures(output.query))
            ):
                yield output

    def _repeats(self, context: Context, query: int) -> Outcome:
        outcome, candidates = Outcome(), self._candidates.get(query) or Candidates()
        matches = outcome.matches
        for segment in candidates.segments:
            if _covered(*context.span(segment), filter(_is_evident, matches)) < 1:
                matches += filter(None, [verbatim.segment_match(context, segment)])
        swapped: list[tuple[int, Match]] = []
        for origin, start, end in _likeliest(self._passages.get(query, ())):
            if origin.who != context.exposure.who and self._library.has(origin):
                swapped += self._add_passages(
                    context, origin, start - context.offset, end - context.offset, outcome
                )
        for line, match in swapped:
            match.odds["chance"] -= score.ANOTHER_FILLING * outcome.is_form(line)
            matches.append(match)
        matches += filter(
            None, (self._output_match(context, each) for each in self._outputs.get(query, ()))
        )
        matches += filter(
            None, (identifier_match(context, n, self._public) for n in candidates.identifiers)
        )
        for match in matches:
            match.speakers = speakers_of(context, match)
        outcome.is_suspect = bool(matches or outcome.pieces)
        return outcome

    def _add_passages(
        self, context: Context, origin: Entry, start: int, end: int, outcome: Outcome
    ) -> Iterator[tuple[int, Match]]:
        """Adds to `outcome`, but yields each match that has a swap, with its line."""
        # Sentences of one origin may be parts of a longer passage, so they do not settle it.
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
        words, original = context.words, self._library.words(origin.text)
        for run in align(words, original, start, end):
            outcome.pieces += filter(None, [pieces.piece(context, origin, run)])
            match = None if is_settled else verbatim.passage_match(context, origin, run)
            if not has_swap(words, original, run):
                outcome.matches += filter(None, [match])
                continue
            first, last = words.around(run[0].start)
            if sum(block.size for block in run) >= _FORM * (last - first):
                outcome.fillings.setdefault(first, set()).add(origin.who)
            yield from [(first, match)] if match else ()

    def _output_match(self, context: Context, output: Output) -> Match | None:
        _, origin, segments, _ = output
        if origin.who == context.exposure.who or not self._library.has(origin):
            return None
        if origin.source != postings.HISTORY:
            return output_match(context, origin, segments)
        is_recalled = self._follows_typing(origin)
        return verbatim.recalled_match(context, origin, segments[0]) if is_recalled else None

    def _follows_typing(self, recalled: Entry) -> bool:
        """Otherwise a message in a history may be an example that every prompt has."""
        code = recalled.who ^ text_code(self._library.holdings[recalled.origin].follows or b"")
        before = self._lookups.origins([code]).get(code)
        return before is not None and before.basis == "typed"


def _by_query(candidates: Iterable[tuple[int, _Candidate]]) -> dict[int, list[_Candidate]]:
    found: dict[int, list[_Candidate]] = {}
    for query, candidate in candidates:
        found.setdefault(query, []).append(candidate)
    return found


def _likeliest(found: Iterable[Passage]) -> Iterator[Passage]:
    """The first few for each place. They come with the most votes first."""
    taken = Counter[int]()
    for passage in found:
        place = passage.start // score.SENTENCE_WORDS
        taken[place] += 1
        if taken[place] <= _RIVALS:
            yield passage


def _is_evident(match: Match) -> bool:
    return match.score >= score.FINDING


def _settles(match: Match) -> bool:
    """Whether a match says where its words are from, be that innocent or not."""
    return match.kind != "identifier" and match.odds["chance"] >= score.FINDING


def _covered(start: int, end: int, matches: Iterable[Match]) -> float:
    """The share of words `start` to `end` that are in a match."""
    covered, reach = 0, start
    for first, last in sorted([(match.start, min(end, match.end)) for match in matches]):
        covered, reach = covered + max(0, last - max(first, reach)), max(reach, last)
    return covered / (end - start)
