"""What is known around one exposure: which of its words the reader's own sources explain."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leakline.model.facts import Holding, Read, Text
from leakline.text import postings, score
from leakline.text.arrays import ranges
from leakline.text.boundaries import ANY_SEGMENT
from leakline.text.candidates import CandidateBatch
from leakline.text.indexing import LIMITS, own_keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import EVERYONE, Entry, Found, text_code
from leakline.text.queries import Exposure
from leakline.text.segments import mixed
from leakline.text.times import NEVER, served_at
from leakline.text.words import Words

MODEL_SLOTS = frozenset({"answer", "output", "arguments", "past_output"})
"""Where a model wrote the text, so that whatever was in its input explains it."""


class Portfolio(NamedTuple):
    """What one principal holds and has been answered."""

    texts: list[Words]
    is_whole: bool
    """False if these are only their first texts."""

    def stems(self) -> set[int]:
        return set().union(*[words.stem_set for words in self.texts])


class Library:
    """The texts and holdings that a batch refers to, fetched together and unpacked on demand."""

    def __init__(
        self, texts: Mapping[int, Text], reads: Iterable[Read], lookups: TextLookups
    ) -> None:
        self._texts = dict(texts)
        self._lookups = lookups
        self._words: dict[int, Words] = {}
        self._portfolios: dict[int, list[Entry]] = {}
        self.holdings: dict[int, Holding] = {}
        """By origin code."""
        self._traces = defaultdict[tuple[str, str | None], list[Read]](list)
        for read in reads:
            if read.trace_id and read.text and read.slot != "answer":
                self._traces[read.trace_id, read.principal].append(read)

    def fetch(self, entries: Iterable[Entry]) -> None:
        wanted = {entry.origin: entry.text for entry in entries}
        self._fetch_texts(wanted.values())
        self.holdings |= self._lookups.origins({*wanted}.difference(self.holdings))

    def _fetch_texts(self, codes: Iterable[int]) -> None:
        self._texts |= self._lookups.texts({*codes}.difference(self._texts))

    def fetch_inputs(self, outputs: Iterable[Entry]) -> None:
        """`outputs` must have been fetched."""
        codes = {code for e in outputs if self.has(e) for code in self.holdings[e.origin].inputs}
        self._fetch_texts(codes)

    def inputs_behind(self, output: Entry) -> list[Words]:
        """The texts that the request behind an output was given."""
        codes = self.holdings[output.origin].inputs
        return [self.words(code) for code in codes if code != output.text and code in self._texts]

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

    def fetch_portfolios(self, principals: Iterable[int]) -> None:
        who = np.array([*{*principals}.difference(self._portfolios)], np.uint64)
        found = self._lookups.find("portfolios", mixed(who))
        self._portfolios |= {code: found.of(n) for n, code in enumerate(who.tolist())}
        self._fetch_texts(found.every()[1]["text"].tolist())

    def portfolio(self, who: int, by: int, *, without: int) -> Portfolio:
        """`who` must have been fetched. The text `without` is the one that is being judged."""
        entries = self._portfolios[who]
        texts = [
            self.words(e.text)
            for e in entries
            if e.time <= by and e.text != without and e.text in self._texts
        ]
        is_whole = len(entries) < LIMITS["portfolios"] or entries[-1].time > by
        return Portfolio(texts, is_whole)

    def open_question(self, who: int, at: int) -> Entry | None:
        """A principal's last message by some time, unless it had been answered by then.

        `who` must have been fetched.
        """
        entries, said = self._portfolios[who], (postings.TYPED, postings.FILLED)
        earlier = [e for e in entries if e.time <= at]
        turns = [e for e in earlier if e.source in (*said, postings.ANSWER)]
        is_known = turns and len(earlier) < LIMITS["portfolios"]
        return turns[-1] if is_known and turns[-1].source in said else None

    def had_typed(self, who: int, before: int) -> bool:
        """`who` must have been fetched."""
        return any(e.source == postings.TYPED and e.time < before for e in self._portfolios[who])

    def release(self) -> None:
        self._words.clear()
        self._portfolios.clear()


class Context:
    """Places count from the start of the exposure's text. Segments and identifiers keep their
    numbers in the batch."""

    def __init__(
        self, batch: CandidateBatch, query: int, exposure: Exposure, own: Found, library: Library
    ) -> None:
        self.batch, self.exposure, self.library = batch, exposure, library
        self.vocabulary = batch.vocabulary
        self.code = text_code(exposure.text.digest)
        self.words = library.words(self.code)
        self.offset: int = batch.columns.bounds.item(query)
        self.deadline = int(batch.deadlines[query])
        self.population = int(batch.population[query])
        self.among_fields = float(batch.among_fields[query])
        self.segments = range(*batch.segment_texts.searchsorted((query, query + 1)).tolist())
        self._identifiers = int(batch.columns.identifier_texts.searchsorted(query))
        self._own = own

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
        position = len(self.segments) + number - self._identifiers
        holders = (*self._own.of(position), *self.batch.held_identifiers.of(number))
        return any(map(self.explains, holders))

    @cached_property
    def own_segments(self) -> list[int]:
        batch, exposure = self.batch, self.exposure
        segments = slice(self.segments.start, self.segments.stop)
        own = batch.shared_since[segments] <= self.deadline
        # A message of theirs that no request began with, as when they sent two in a row.
        who, since = batch.recalled
        own |= (who[segments] == exposure.who) & (since[segments] < exposure.time)
        for number in self._own.count[: len(own)].nonzero()[0].tolist():
            own[number] |= any(map(self.explains, self._own.of(number)))
        return [segments.start + number for number in own.nonzero()[0].tolist()]

    @cached_property
    def _own_spans(self) -> list[tuple[int, int]]:
        return [*map(self.span, self.own_segments)]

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
    def input_stems(self) -> set[int]:
        """Those of the text's stems that the reader's request had been given."""
        return self.words.stems_in(self.library.inputs(self.exposure))

    @cached_property
    def supported(self) -> set[int]:
        """The places of the terms that a model could have taken from its input."""
        if self.exposure.slot not in MODEL_SLOTS:
            return set()
        return {place for place, stem in self.words.stems.items() if stem in self.input_stems}

    def knows(self, place: int) -> bool:
        """Whether the reader had used or been given the term at this place, in another text."""
        stem, exposure = self.words.stems.get(place), self.exposure
        if stem is None or place in self.supported:
            return stem is not None
        entry = self.vocabulary.holders(stem).get(exposure.who)
        return entry is not None and entry.time <= exposure.time and entry.text != self.code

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
        stems = {self.words.stems[place] for place in range(start, end) if self.knows(place)}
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
        unknown, offset = self.batch.unknown_in_hindsight, self.offset
        around = unknown[offset + len(self.words)] - unknown[offset + end]
        return math.log1p(
            (around + unknown[offset + start] - unknown[offset]) / score.SENTENCE_WORDS
        )


def contexts(
    batch: CandidateBatch,
    exposures: Sequence[tuple[int, Exposure]],
    library: Library,
    lookups: TextLookups,
) -> Iterator[tuple[int, Context]]:
    """`exposures` come with the number of their query."""
    columns = batch.columns
    numbers = np.array([query for query, _ in exposures], np.intp)
    texts = np.append(batch.segment_texts, columns.identifier_texts)
    order = np.argsort(texts, kind="stable")
    keys = np.append(columns.segments.keys, columns.identifiers["key"])[order]
    first = np.searchsorted(texts[order], numbers)
    count = np.searchsorted(texts[order], numbers, "right") - first
    who = np.array([exposure.who for _, exposure in exposures], np.uint64)
    keys = own_keys(keys[ranges(first, count)], np.repeat(who, count))
    own = lookups.find("own", keys)
    ends = np.cumsum(count).tolist()
    for (query, exposure), size, end in zip(exposures, count.tolist(), ends, strict=True):
        yield query, Context(batch, query, exposure, own[end - size : end], library)
