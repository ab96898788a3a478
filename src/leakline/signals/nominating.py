"""Which texts of others a read or a row may repeat, found without comparing all pairs.

Each foreign key votes for the text that held it first. Origins are named by their `origin_code`.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from leakline.ledger.claims import PRESUMED, firsts, origin_codes
from leakline.ledger.keys import Columns
from leakline.ledger.ledger import Ledger
from leakline.ledger.texts import claimants
from leakline.signals.explaining import foreign_keys
from leakline.signals.showings import Showing
from leakline.text.fingerprints import WORD
from leakline.text.letters import Indices, Mask
from leakline.text.threads import threaded

SHORT_READ, _SHORT_ROW = 20, 5
"""In a text of so few words, one vote nominates."""
_BATCH_BYTES = 4 << 20
_PHRASE_VOTES = 2
_ROW_VOTES_PER_WORD = 0.15
"""Only a near copy counts among rows, and it has far more votes than this."""


class Ballot:
    """The votes of a batch of showings."""

    def __init__(self, shown: list[Showing], ledger: Ledger) -> None:
        self.shown = shown
        self._public_families = ledger.index.public_families
        self._columns = columns = Columns([showing.claim.text for showing in shown])
        text = ledger.index.covering(columns.keys)
        self.rarity = text.rarity
        self._readers = claimants([showing.claim for showing in shown])
        self._is_own = self._readers["title"] > PRESUMED
        foreign, owners = foreign_keys(
            columns.keys, columns.key_texts, self._readers, text, ledger.population
        )
        cut = np.searchsorted(foreign, len(columns.first_words))
        voting = ~self._lone_wholes(foreign[:cut])
        self._voters, self._voted = foreign[:cut][voting], owners[:cut][voting]
        self._identifiers, self._identified = foreign[cut:], owners[cut:]
        self._bounds = np.cumsum([0, *(self._readers["words"] // WORD.itemsize).tolist()])

    def identifiers(self) -> Iterator[tuple[int, int, int, int]]:
        """The showing, origin, start and end of each foreign identifier."""
        columns = self._columns
        found = columns.identifiers[self._identifiers - len(columns.first_words)]
        private = ~np.isin(found["family"], self._public_families)
        yield from zip(
            columns.key_texts[self._identifiers[private]].tolist(),
            origin_codes(self._identified[private]).tolist(),
            found["start"][private].tolist(),
            (found["start"] + found["size"])[private].tolist(),
            strict=True,
        )

    def nominees(self) -> Iterator[tuple[int, int, int]]:
        """The showing and origin of each nomination, and a word amid its votes."""
        columns = self._columns
        indices, names = columns.key_texts[self._voters], origin_codes(self._voted)
        order = np.lexsort((columns.first_words[self._voters], names, indices))
        voters, indices, names = self._voters[order], indices[order], names[order]
        leads = np.flatnonzero(firsts(indices) | firsts(names))
        ballots = np.where(voters < columns.first_phrase, 1, _PHRASE_VOTES)
        ballots[voters < columns.first_pair] = len(columns.words)  # a whole is always enough
        votes = np.add.reduceat(ballots, leads) if len(leads) else leads
        middles = voters[leads + np.diff(leads, append=len(voters)) // 2]
        indices = indices[leads]
        length = self._readers["words"][indices] // WORD.itemsize
        shorter = np.minimum(length, self._voted["words"][order[leads]] // WORD.itemsize)
        is_own = self._is_own[indices]
        enough = votes >= np.maximum(2, is_own * shorter * _ROW_VOTES_PER_WORD)
        enough |= length <= np.where(is_own, _SHORT_ROW, SHORT_READ)
        yield from zip(
            indices[enough].tolist(),
            names[leads][enough].tolist(),
            (columns.first_words[middles] - self._bounds[indices])[enough].tolist(),
            strict=True,
        )

    def foreign_words(self, index: int) -> list[bool]:
        """For each word of a showing, whether it is in a foreign key."""
        marks: list[bool] = self._foreign[self._bounds[index] : self._bounds[index + 1]].tolist()
        return marks

    def _lone_wholes(self, foreign: Indices) -> Mask:
        """Two rows of one template are the same if they agree in its only field. So a whole
        counts only where its text also has two foreign keys that share no word."""
        columns = self._columns
        is_whole, texts = foreign < columns.first_pair, columns.key_texts[foreign]
        parts = foreign[~is_whole]
        latest_start = np.zeros(len(self.shown), np.intp)
        earliest_end = np.full(len(self.shown), len(columns.words))
        np.maximum.at(latest_start, texts[~is_whole], columns.first_words[parts])
        np.minimum.at(earliest_end, texts[~is_whole], columns.last_words[parts])
        return np.asarray(is_whole & (latest_start <= earliest_end)[texts])

    @cached_property
    def _foreign(self) -> Mask:
        """Two rows of one template may agree in a field. Every phrase across that field is then
        rare, so among rows only pairs and wholes count."""
        columns, voters = self._columns, self._voters
        keys = voters[(voters < columns.first_phrase) | ~self._is_own[columns.key_texts[voters]]]
        entering = np.bincount(columns.first_words[keys], minlength=len(columns.words) + 1)
        leaving = np.bincount(columns.last_words[keys] + 1, minlength=len(entering))
        return np.cumsum(entering - leaving) > 0


def ballots(shown: Iterable[Showing], ledger: Ledger) -> Iterator[Ballot]:
    return threaded(lambda batch: Ballot(batch, ledger), _batches(shown))


def _batches(shown: Iterable[Showing]) -> Iterator[list[Showing]]:
    batch: list[Showing] = []
    size = 0
    for showing in shown:
        batch.append(showing)
        size += len(showing.claim.text.words)
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
