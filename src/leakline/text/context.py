"""What is known around one exposure: which of its words the reader's own sources explain."""

import math
from functools import cached_property

from leakline.text import postings, score
from leakline.text.arrays import scalars
from leakline.text.boundaries import ANY_SEGMENT
from leakline.text.library import Library
from leakline.text.postings import EVERYONE, Entry, text_code
from leakline.text.readers import Readers
from leakline.text.times import NEVER

MODEL_SLOTS = frozenset({"answer", "output", "arguments", "past_output"})
"""Where a model wrote the text, so that whatever was in its input explains it."""


class Context:
    """Places count from the start of the exposure's text. Segments and identifiers keep their
    numbers in the batch."""

    def __init__(self, readers: Readers, number: int, library: Library) -> None:
        """`number` is that of the exposure among those of `readers`."""
        query, self.exposure = readers.exposures[number]
        self.batch = batch = readers.batch
        self.library, self.vocabulary = library, batch.vocabulary
        self.code = text_code(self.exposure.text.digest)
        self.words = library.words(self.code)
        self.offset: int = batch.columns.bounds.item(query)
        self.deadline: int = batch.deadlines.item(query)
        self.population: int = batch.population.item(query)
        self.among_fields: float = batch.among_fields.item(query)
        self.segments = range(*batch.segment_bounds[query : query + 2].tolist())
        self._readers, self._number = readers, number

    def span(self, segment: int) -> tuple[int, int]:
        segments = self.batch.columns.segments
        return segments.start.item(segment) - self.offset, segments.end.item(segment) - self.offset

    def explains(self, entry: Entry) -> bool:
        """Whether an entry makes its key the reader's, or everyone's, by the time of the exposure.

        Only typing may follow within the clock tolerance: a row that does was saved from the leak.
        """
        exposure = self.exposure
        if entry.who != exposure.who:
            return entry.who == EVERYONE and entry.time <= self.deadline
        if entry.source == postings.TYPED:
            return entry.time <= self.batch.clock.latest(exposure.time)
        if exposure.authored:
            return (
                entry.source == postings.RECORD
                and entry.text != self.code
                and entry.time <= exposure.time
            )
        return entry.source >= postings.STORED and entry.time <= exposure.time

    def owns_identifier(self, number: int) -> bool:
        return self._readers.holds_identifier(self._number, number) or any(
            map(self.explains, self.batch.held_identifiers.of(number))
        )

    @cached_property
    def _own_spans(self) -> list[tuple[int, int]]:
        return [*map(self.span, self._readers.own_segments(self._number))]

    @cached_property
    def own_words(self) -> list[bool]:
        own = [False] * len(self.words)
        for start, end in self._own_spans:
            own[start:end] = [True] * (end - start)
        return own

    def is_own(self, segment: int) -> bool:
        """Whether the reader holds this segment or one around it. Its parts alone do not count."""
        start, end = self.span(segment)
        return any(a <= start and end <= b for a, b in self._own_spans)

    @cached_property
    def input_stems(self) -> frozenset[int]:
        """Those of the text's stems that the reader's request had been given."""
        return self.library.shared_stems(self.words.stem_set, self.library.inputs(self.exposure))

    @cached_property
    def supported(self) -> set[int]:
        """The places of the terms that a model could have taken from its input."""
        if self.exposure.slot not in MODEL_SLOTS:
            return set()
        return {place for place, stem in self.words.stems.items() if stem in self.input_stems}

    @cached_property
    def known(self) -> set[int]:
        """The places of the terms that the reader had used or been given, in another text."""
        return self.supported.union(self._readers.known_places(self._number))

    def shown_to(self, who: int, place: int) -> int | None:
        """When a principal was shown the sentence at this place, if that was before the reader."""
        sentence = int(self.batch.sentences[self.offset + place])
        seen = self.batch.seen.of(sentence) if sentence >= 0 else []
        return next((e.time for e in seen if e.who == who and e.time <= self.deadline), None)

    def familiarity(self, start: int, end: int) -> float:
        """How much the reader's own rare words account for the sentences around a match."""
        start, end = (
            self.words.around(start, ANY_SEGMENT)[0],
            self.words.around(end - 1, ANY_SEGMENT)[1],
        )
        stems = {self.words.stems[place] for place in range(start, end) if place in self.known}
        users = (self.vocabulary.users(stem, NEVER, without=self.code) for stem in stems)
        everyone = self.batch.everyone
        return math.fsum(
            max(0.0, math.log(everyone / 4 / max(1, len(each))))
            for each in users
            if each is not None
        )

    def strangeness(self, start: int, end: int) -> float:
        """The log of how much text around a match nobody is known to have.

        A list of memories has none: the rest is the reader's, or the application's. A document
        from a shared index has plenty, and each sentence of it is a chance to match by accident.
        """
        unknown, offset = scalars(self.batch.unknown_in_hindsight), self.offset
        around = unknown[offset + len(self.words)] - unknown[offset + end]
        return math.log1p(
            (around + unknown[offset + start] - unknown[offset]) / score.SENTENCE_WORDS
        )
