"""What is known around one exposure: which of its words the reader's own sources explain."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from leakline.model.facts import Holding, Read, Text
from leakline.text import postings
from leakline.text.boundaries import LINE, VALUE
from leakline.text.candidates import CandidateBatch
from leakline.text.indexing import own_keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import EVERYONE, Entry, Found, ranges, text_code
from leakline.text.queries import Exposure
from leakline.text.times import served_at
from leakline.text.words import Words

MODEL_SLOTS = frozenset({"answer", "arguments", "past_output"})
"""Where a model wrote the text, so that whatever was in its input explains it."""


class Library:
    """The texts and holdings that a batch refers to, fetched together and unpacked on demand."""

    def __init__(
        self, texts: Mapping[int, Text], reads: Iterable[Read], lookups: TextLookups
    ) -> None:
        self._texts = dict(texts)
        self._lookups = lookups
        self._words: dict[int, Words] = {}
        self.holdings: dict[int, Holding] = {}
        """By origin code."""
        self._traces = defaultdict[tuple[str, str | None], list[Read]](list)
        for read in reads:
            if read.trace_id and read.text and read.slot != "answer":
                self._traces[read.trace_id, read.principal].append(read)

    def fetch(self, entries: Iterable[Entry]) -> None:
        wanted = {entry.origin: entry.text for entry in entries}
        self._texts |= self._lookups.texts({*wanted.values()} - self._texts.keys())
        self.holdings |= self._lookups.origins(wanted.keys() - self.holdings.keys())

    def has(self, entry: Entry) -> bool:
        """False if the holding has expired or was erased."""
        return entry.origin in self.holdings and entry.text in self._texts

    def words(self, code: int) -> Words:
        if code not in self._words:
            self._words[code] = Words(self._texts[code])
        return self._words[code]

    def inputs(self, exposure: Exposure) -> Iterator[Words]:
        """The other texts that the reader's request had been given by then."""
        fact = exposure.fact
        for read in self._traces.get((fact.trace_id or "", fact.principal), ()):
            code = text_code(read.text or b"")
            if read.text != fact.text and served_at(read) <= exposure.time and code in self._texts:
                yield self.words(code)

    def release(self) -> None:
        self._words.clear()


class Context:
    """Places count from the start of the exposure's text. Segments, pairs and identifiers keep
    their numbers in the batch."""

    def __init__(
        self, batch: CandidateBatch, query: int, exposure: Exposure, own: Found, library: Library
    ) -> None:
        self.batch, self.exposure, self.library = batch, exposure, library
        self.code = text_code(exposure.text.digest)
        self.words = library.words(self.code)
        self.offset, end = batch.columns.bounds[query : query + 2].tolist()
        self.deadline = int(batch.deadlines[query])
        self.population = int(batch.population[query])
        self.segments = range(*np.searchsorted(batch.segment_texts, (query, query + 1)))
        self.pairs = range(*np.searchsorted(batch.columns.pairs.start, (self.offset, end)))
        self._identifiers = np.searchsorted(batch.columns.identifier_texts, query)
        self._own = own

    def span(self, segment: int) -> tuple[int, int]:
        segments = self.batch.columns.segments
        return int(segments.start[segment]) - self.offset, int(segments.end[segment]) - self.offset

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
        position = len(self.segments) + number - self._identifiers
        holders = (*self._own.of(position), *self.batch.held_identifiers.of(number))
        return any(map(self.explains, holders))

    @cached_property
    def own_segments(self) -> list[int]:
        held, first = self.batch.held, self.segments.start
        known = np.flatnonzero(held.count[first : self.segments.stop]).tolist()
        return [
            first + n
            for n in known
            if any(map(self.explains, (*self._own.of(n), *held.of(first + n))))
        ]

    @cached_property
    def own_words(self) -> list[bool]:
        own = [False] * len(self.words)
        for start, end in map(self.span, self.own_segments):
            own[start:end] = [True] * (end - start)
        return own

    def is_own(self, segment: int) -> bool:
        """Whether the reader holds this segment or one around it. Its parts alone do not count."""
        start, end = self.span(segment)
        return any(a <= start and end <= b for a, b in map(self.span, self.own_segments))

    @cached_property
    def input_stems(self) -> set[int]:
        return {
            stem for words in self.library.inputs(self.exposure) for stem in words.stems.values()
        }

    @cached_property
    def supported(self) -> set[int]:
        """The places of the terms that a model could have taken from its input."""
        if self.exposure.slot not in MODEL_SLOTS:
            return set()
        return {place for place, stem in self.words.stems.items() if stem in self.input_stems}

    @cached_property
    def chances(self) -> float:
        """The log of how many lines or values had a chance to match by accident.

        A line counts unless the reader holds it, or it is the application's: others have it too.
        """
        batch, marks = self.batch, self.words.marks
        starts = [place for place, mark in enumerate(marks) if mark & (LINE | VALUE)]
        sentences = batch.sentences[np.array(starts, np.intp) + self.offset]
        sentences = sentences[sentences >= 0]
        known = (batch.seen.count[sentences] > 2) | (
            batch.held.count[sentences] > self.exposure.authored
        )
        return math.log(max(1, np.count_nonzero(~known)))


def contexts(
    batch: CandidateBatch, queries: Sequence[int], library: Library, lookups: TextLookups
) -> Iterator[tuple[int, Context]]:
    """One for each exposure of these queries."""
    columns = batch.columns
    exposures = [(query, each) for query in queries for each in batch.queries[query].exposures]
    numbers = np.array([query for query, _ in exposures], np.intp)
    texts = np.append(batch.segment_texts, columns.identifier_texts)
    order = np.argsort(texts, kind="stable")
    keys = np.append(columns.segments.keys, columns.identifiers["key"])[order]
    first = np.searchsorted(texts[order], numbers)
    count = np.searchsorted(texts[order], numbers, "right") - first
    who = np.array([exposure.who for _, exposure in exposures], np.uint64)
    keys = own_keys(keys[ranges(first, count)], np.repeat(who, count))
    own = lookups.postings("own", keys).find(keys)
    ends = np.cumsum(count).tolist()
    for (query, exposure), size, end in zip(exposures, count.tolist(), ends, strict=True):
        yield query, Context(batch, query, exposure, own[end - size : end], library)
