"""The per-key stage on a cluster: partitions pool what they know, and look up what they lack."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from leakline.cluster import fingerprints, offers, ordering, tables, wants
from leakline.cluster.shares import Shares
from leakline.cluster.tables import Entry, Key, Shard
from leakline.cluster.view import View
from leakline.ledger.texts import TextLedger
from leakline.model.coverage import Gap
from leakline.signals import cuts

_Wants: TypeAlias = Callable[[View], Iterable[Key]]
_Step: TypeAlias = Callable[[View], None]

_MOST_ROUNDS = 16
"""Each follows rows one step back to those that they were made from."""
_LONG_LINEAGE = Gap(
    "long_lineage",
    f"Some rows were made from others over more than {_MOST_ROUNDS - 2} steps, and the earlier "
    "steps were not followed",
    "audit this store with the local engine",
)


class Rounds:
    """Completes the `views`. The `shards` begin with the texts. Both must be kept."""

    def __init__(self, views: Shares[View], shards: Shares[Shard]) -> None:
        self.views = views
        self.gaps: list[Gap] = []
        self._shards = shards
        self._offer(offers.labels)
        self.population = sum(self._shards.map(_principals).collect())

    def of_labels(self) -> None:
        self._ask(wants.named)
        self._follow()

    def of_text(self) -> None:
        self._ask(wants.named, View.claim)
        self._offer(offers.origins)
        index = fingerprints.spread(self.views.map(lambda view: view.own_layers[0]))
        self._ask(wants.readers_holdings, View.pool_showings, View.drop_claims)

        scraps = self.views.map(lambda view: [scrap for scrap, _ in view.text.scraps])
        stretches = ordering.stretches(scraps, cuts.MOST_CUTS)
        prepared = stretches.beside(fingerprints.public_families(index))
        population = self.population
        self.views = self.views.update(prepared, lambda view, got: _prepare(view, *got, population))
        self._ask_index(index, wants.fingerprints)
        self._ask(wants.nominees)
        self._ask(wants.origins_texts)
        self._ask_index(index, wants.rarities, _match)

        self._offer(offers.suspicions)
        self._follow()
        self._ask_index(index, wants.rarities, _assemble)
        self._offer(offers.assemblies)
        self._ask(wants.assemblies, View.pool_assemblies)
        index.release()

    def release(self) -> None:
        self.views.release()
        self._shards.release()

    def _offer(self, entries: Callable[[View], Iterable[Entry]]) -> None:
        self._shards = self._shards.update(tables.offered(self.views, entries), tables.pool)

    def _ask(self, wanted: _Wants, *then: _Step) -> None:
        self._answer(self._missing(wanted), *then)

    def _follow(self) -> None:
        for _ in range(_MOST_ROUNDS):
            missing = self._missing(wants.suspicions)
            if not any(missing.map(bool).collect()):
                missing.release()
                return
            self._answer(missing)
        self.gaps.append(_LONG_LINEAGE)

    def _missing(self, wanted: _Wants) -> Shares[set[Key]]:
        def unasked(view: View) -> set[Key]:
            return set(filter(view.lacks, set(wanted(view))))

        return self.views.map(unasked).kept()

    def _answer(self, missing: Shares[set[Key]], *then: _Step) -> None:
        answered = missing.beside(tables.look_up(missing, self._shards))
        self.views = self.views.update(answered, View.learn, *then)
        missing.release()

    def _ask_index(
        self, index: Shares[TextLedger], wanted: Callable[[View], fingerprints.Wanted], *then: _Step
    ) -> None:
        answers = fingerprints.look_up(self.views.map(wanted), index)
        self.views = self.views.update(answers, View.learn_fingerprints, *then)


def _principals(shard: Shard) -> int:
    return sum(name == "principal" for name, _ in shard)


def _prepare(view: View, stretch: list[cuts.Scrap], families: list[int], population: int) -> None:
    view.joins = [*cuts.joins(stretch)]
    view.ledger.index.public_families = families
    view.ledger.population = population


def _match(view: View) -> None:
    view.text.cut_identifiers = cuts.find(view.joins, view.ledger)
    _ = view.text.copies, view.text.suspected  # worked out once, and kept with the view


def _assemble(view: View) -> None:
    view.pool_suspicions()
    _ = view.text.assemblies
