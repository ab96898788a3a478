"""One partition's facts, with as much of the whole ledger as its detectors will look at.

`offers` lists what it adds to the tables and `wants` what it needs from them.
"""

from collections import defaultdict
from typing import Any

from msgspec import structs

from leakline.cluster.tables import Entry, Key, Name
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.ledger.ledger import Ledger
from leakline.ledger.texts import TextLedger
from leakline.model.facts import Holding
from leakline.pipeline.comparison import Comparison
from leakline.pipeline.tracing import Traced
from leakline.signals import cuts


class View:
    def __init__(self, traced: Traced, settings: Settings) -> None:
        self.traced = traced
        self.directory = Directory(settings)
        self.ledger = Ledger(self.directory)
        self.text = Comparison(traced.facts, self.ledger, settings)
        self.joins: list[cuts.Join] = []
        """Those in this partition's stretch of all the scraps, which need not be its own."""
        self.pooled = defaultdict[Name, dict[Any, Any]](dict)
        """The entries that it has looked up, but for those that belong in the ledger."""
        self.own_origins: dict[int, Holding] = {}
        self.own_layers: list[TextLedger] = []
        self._absent: set[Key] = set()
        self._tables: dict[Name, dict[Any, Any]] = {
            "principal": self.ledger.principals,
            "item": self.ledger.items.versions,
            "session": self.ledger.sessions,
            "text": self.ledger.texts,
            "typed": self.ledger.index.typed,
            "origin": self.ledger.index.origins,
        }

    def lacks(self, key: Key) -> bool:
        name, entry = key
        return entry is not None and entry not in self._table(name) and key not in self._absent

    def learn(self, answered: tuple[set[Key], list[Entry]]) -> None:
        asked, entries = answered
        self._absent |= asked.difference(key for key, _ in entries)
        self.ledger.add_rows([row for key, rows in entries if key[0] == "item" for row in rows])
        for (name, entry), value in entries:
            if name != "item":
                self._table(name)[entry] = value

    def _table(self, name: Name) -> dict[Any, Any]:
        return self._tables[name] if name in self._tables else self.pooled[name]

    def claim(self) -> None:
        """Its own claims stay out of its ledger, since another partition may have earlier ones."""
        index = self.ledger.index
        index.add(self.traced.facts)
        self.own_origins, self.own_layers, index.layers = {**index.origins}, index.layers, []
        index.origins.clear()

    def drop_claims(self) -> None:
        self.own_origins, self.own_layers = {}, []

    def learn_fingerprints(self, answers: list[TextLedger]) -> None:
        index = self.ledger.index
        index.layers = [TextLedger.merge([*index.layers, *answers])]

    def pool_showings(self) -> None:
        """A text counts from when its reader was first shown it on any partition."""
        served = self.pooled.pop("served", {})
        for place, showing in enumerate(self.text.showings):
            if not showing.is_own:
                time, _, first_id = served[showing.reader, showing.claim.text.digest]
                claim = structs.replace(showing.claim, time=time)
                self.text.showings[place] = structs.replace(showing, claim=claim, first_id=first_id)

    def pool_suspicions(self) -> None:
        for copies in self.pooled["copies"].values():
            self.text.copies |= copies
        self.text.suspected = self.pooled["suspected"]
        found: cuts.Cuts = {}
        for pairs in self.pooled["cuts"].values():
            for scrap, origins in pairs:
                found.setdefault(scrap, set()).update(origins)
        self.text.cut_identifiers = found

    def pool_assemblies(self) -> None:
        self.text.assemblies = self.pooled["assembly"]
