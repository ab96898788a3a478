"""The texts and holdings that matching refers to, fetched and unpacked many at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from leakline.model.facts import Holding, Text
from leakline.text import postings
from leakline.text.indexing import LIMITS
from leakline.text.lookups import TextLookups
from leakline.text.postings import Entry, text_code
from leakline.text.queries import Exposure
from leakline.text.reads import Requests
from leakline.text.segments import Columns, mixed
from leakline.text.words import Words


class Portfolio(NamedTuple):
    """What one principal holds and has been answered."""

    texts: list[Words]
    is_whole: bool
    """False if these are only their first texts."""

    def stems(self) -> set[int]:
        return set().union(*[words.stem_set for words in self.texts])


class Library:
    """Texts are known by their codes. One is far cheaper to use if it was unpacked with others."""

    def __init__(self, requests: Requests, lookups: TextLookups) -> None:
        self._texts: dict[int, Text] = {}
        self._lookups = lookups
        self._unpacked: dict[int, tuple[Columns, int]] = {}
        self._words: dict[int, Words] = {}
        self._stems: dict[int, frozenset[int]] = {}
        self._inputs: dict[Exposure, list[int]] = {}
        self._portfolios: dict[int, list[Entry]] = {}
        self.holdings: dict[int, Holding] = {}
        """By origin code."""
        self._requests = requests

    def fetch(self, entries: Iterable[Entry]) -> None:
        wanted = {entry.origin: entry.text for entry in entries}
        self.fetch_texts(wanted.values())
        self.holdings |= self._lookups.origins({*wanted}.difference(self.holdings))

    def fetch_texts(self, codes: Iterable[int]) -> None:
        wanted = {*codes}.difference(self._unpacked)
        self._texts |= self._lookups.texts(wanted.difference(self._texts))
        if texts := [self._texts[code] for code in wanted if code in self._texts]:
            self.add(Columns(texts), range(len(texts)))

    def add(self, columns: Columns, numbers: Iterable[int]) -> None:
        """Takes some texts that are unpacked already."""
        for number in numbers:
            code = text_code((text := columns.texts[number]).digest)
            self._texts[code], self._unpacked[code] = text, (columns, number)

    def fetch_inputs(self, outputs: Iterable[Entry], exposures: Iterable[Exposure]) -> None:
        """Those behind some outputs, which must have been fetched, and some exposures."""
        behind = (self.holdings[e.origin].inputs for e in outputs if self.has(e))
        self.fetch_texts(set[int]().union(*behind, *map(self.inputs, exposures)))

    def inputs_behind(self, output: Entry) -> list[int]:
        """The texts that the request behind an output was given."""
        codes = self.holdings[output.origin].inputs
        return [code for code in codes if code != output.text and code in self._texts]

    def has(self, entry: Entry) -> bool:
        """False if the holding has expired or was erased."""
        return entry.origin in self.holdings and entry.text in self._texts

    def text(self, code: int) -> Text:
        return self._texts[code]

    def words(self, code: int) -> Words:
        if code not in self._words:
            self._words[code] = Words(*self._columns_of(code))
        return self._words[code]

    def _columns_of(self, code: int) -> tuple[Columns, int]:
        if code not in self._unpacked:
            self.add(Columns([self._texts[code]]), [0])
        return self._unpacked[code]

    def shared_stems(self, stems: frozenset[int], texts: list[int]) -> frozenset[int]:
        """Those of the stems that any of these texts has."""
        if missing := {*texts}.difference(self._texts):
            self.fetch_texts(missing)
        texts = [code for code in texts if code in self._texts]
        for code in {*texts}.difference(self._stems):
            columns, number = self._columns_of(code)
            self._stems[code] = frozenset(columns.stems[columns.terms_of(number)].tolist())
        return stems - stems.difference(*map(self._stems.__getitem__, texts))

    def inputs(self, exposure: Exposure) -> list[int]:
        """The other texts that the reader's request had been given by then."""
        if exposure not in self._inputs:
            trace_id, own = exposure.fact.trace_id, text_code(exposure.text.digest)
            given = self._requests.inputs_by(trace_id or "", exposure.who, exposure.time)
            self._inputs[exposure] = [code for code in given if code != own]
        return self._inputs[exposure]

    def fetch_portfolios(self, principals: Iterable[int]) -> None:
        who = np.array([*{*principals}.difference(self._portfolios)], np.uint64)
        found = self._lookups.find("portfolios", mixed(who))
        self._portfolios |= {code: found.of(n) for n, code in enumerate(who.tolist())}
        self.fetch_texts(found.every()[1]["text"].tolist())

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
        """Frees what was unpacked."""
        for cache in (self._unpacked, self._words, self._stems, self._inputs, self._portfolios):
            cache.clear()
