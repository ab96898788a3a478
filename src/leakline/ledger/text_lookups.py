"""The look-ups of text over facts that are all in memory."""

from collections.abc import Callable, Collection
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from leakline.config.directory import Directory
from leakline.model.facts import Facts, Holding, Text
from leakline.text.indexing import IndexName, index_texts
from leakline.text.letters import Keys
from leakline.text.postings import Postings, text_code
from leakline.text.times import ALWAYS


class MemoryLookups:
    def __init__(
        self, facts: Facts, directory: Directory, certain: Callable[[str, str | None], bool]
    ) -> None:
        self._indexes = index_texts(facts.holdings, facts.reads, facts.texts, directory)
        self._texts = {text_code(digest): text for digest, text in facts.texts.items()}
        self.certain = certain
        firsts: dict[str | None, int] = {}
        for fact in chain(facts.holdings, facts.reads):
            time = ALWAYS if fact.time is None else fact.time
            firsts[fact.principal] = min(time, firsts.get(fact.principal, time))
        self._arrivals = np.sort(np.array([*firsts.values()], np.int64))

    def postings(self, name: IndexName, keys: Keys) -> Postings:
        return self._indexes.postings[name]

    def texts(self, codes: Collection[int]) -> dict[int, Text]:
        return {code: self._texts[code] for code in codes if code in self._texts}

    def origins(self, codes: Collection[int]) -> dict[int, Holding]:
        origins = self._indexes.origins
        return {code: origins[code] for code in codes if code in origins}

    def population(self, times: NDArray[np.int64]) -> NDArray[np.intp]:
        return np.searchsorted(self._arrivals, times, "right")
