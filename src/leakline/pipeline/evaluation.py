"""`evaluate`: judges units of a store, and keeps what each of them gave.

New facts can change the outcome of three kinds of stored unit:

- *Dependents* look up a key whose values changed, such as an item's owner.
- *Later units* came after a text that has only now arrived. In-order traffic has none.
- *Suspects* saw text that someone else had first. Any later fact may explain that or add to it,
  and so may the same reader's other suspects, with which they are therefore judged.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from itertools import groupby
from typing import Any, TypeAlias, TypeVar

from msgspec import Struct

from leakline.config.settings import Settings
from leakline.lookups.lookups import Lookups
from leakline.model.facts import Holding, Span
from leakline.model.findings import Place
from leakline.model.time import to_datetime
from leakline.pipeline import locating
from leakline.pipeline.judge import examine
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import FACTS_AT_ONCE, Batch, Units, unit_key
from leakline.processes import forked_map
from leakline.rules.ruleset import RuleSet
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit
from leakline.sources.traces.chains import Tree
from leakline.storage import retention
from leakline.storage.findings import without_text
from leakline.storage.outcomes import NOTHING, Outcome, Outcomes

T = TypeVar("T")
_CopiesByUnit: TypeAlias = Mapping[int, tuple[tuple[Holding, Holding], ...]]


class Judged(Struct, frozen=True):
    """What a batch gave. It depends on the store, but not on what was found before."""

    units: list[int]
    outcomes: dict[int, Outcome]
    with_pieces: set[int]
    """The suspects that may give more when they are judged with others of their audience."""
    tally: Tally


def judge_batch(
    units: Units, batch: Batch, copies: Copies, lookups: Lookups | None = None
) -> Judged:
    """`copies` are those that were found in other batches."""
    lookups = lookups or units.lookups_for(batch.traced.facts)
    seen = examine(batch.traced, lookups, units.settings, units.rules, copies)
    traces = {hit.exposure.trace_id for hit in seen.hits if hit.exposure.trace_id}
    trees = batch.traces.trees(traces)
    trees |= trees_of(units, traces - trees.keys())  # a logged read may name a trace
    finder = _UnitFinder(
        batch, [*(hit.exposure for hit in seen.hits), *(w.place for w in seen.suspects)]
    )
    hits = defaultdict[int, list[Hit]](list)
    copied = defaultdict[int, list[tuple[Holding, Holding]]](list)
    for hit in locating.locate(seen.hits, trees):
        for unit in finder.units_of(hit):
            hits[unit].append(hit)
    readers, with_pieces = dict[int, str](), set[int]()
    for watch in seen.suspects:
        for unit, reader in finder.readers_at(watch.place):
            readers[unit] = units.directory.audiences(reader or "")[0]
            with_pieces.update([unit] * watch.adds_up)
    audiences = dict(zip(readers, units.ids(readers.values()), strict=True))
    for row, origins in seen.copies.items():
        copied[batch.ids[unit_key(row)]] += ((row, origin) for origin in origins)
    outcomes = {
        unit: Outcome(tuple(hits[unit]), audiences.get(unit), tuple(copied[unit]))
        for unit in {*hits, *audiences, *copied}
    }
    tally = Tally(seen.counts, tuple(seen.gaps), latest=seen.latest)
    return Judged([*batch.ids.values()], outcomes, with_pieces, tally)


def trees_of(units: Units, trace_ids: Collection[str]) -> dict[str, Tree]:
    trees: dict[str, Tree] = {}
    for batch in units.batches(units.ids(trace_ids), texts=False):
        trees |= batch.traces.trees(batch.traces.spans)
    return trees


class Evaluation:
    """Outcomes that are not saved yet, over those that are."""

    def __init__(self, units: Units) -> None:
        database = units.store.database
        self.units = units
        self.saved = Outcomes(database, signature(units.settings, units.rules), units.store.hasher)
        self.outcomes: dict[int, Outcome] = {}
        """Of each unit that was judged, if it has an outcome or had one."""
        self.before: dict[int, Outcome] = {}
        """The saved outcomes of those units."""
        self.has_begun = False
        """Whether any unit was judged yet."""
        self._horizons = retention.horizons(database)
        self._copies = {unit: each.copies for unit, each in self.saved.with_copies().items()}
        self._recopied: set[Holding] = set()
        self._settled: set[int] = set()
        """New suspects that judging again, with the store as it is, would not change."""

    def judge(self, batch: Batch, *, together: bool = False) -> Tally:
        """`together` says that the batch has all the suspects of its readers."""
        copies = _copies_outside(set(batch.ids.values()), self._copies)
        return self.add(judge_batch(self.units, batch, copies), together=together)

    def judge_stored(self, units: Iterable[int]) -> None:
        self.judge_slices(self.units.slices(units))

    def judge_slices(
        self, slices: Iterable[list[int]], processes: int = 1, *, together: bool = False
    ) -> list[Tally]:
        """Loads and judges each list of stored units. One that is gone is no longer a suspect."""
        tallies = []
        for judged, gone in self.spread(partial(_judge_slice, self._copies), slices, processes):
            tallies.append(self.add(judged, together=together))
            self._close_evicted(gone if together else set())
        return tallies

    def spread(
        self, work: Callable[[Units, list[int]], T], slices: Iterable[list[int]], processes: int
    ) -> Iterator[T]:
        """Does `work` on each slice. A run on Spark overrides where that happens."""
        return forked_map(partial(work, self.units), slices, processes)

    def add(self, judged: Judged, *, together: bool = False) -> Tally:
        self.has_begun = True
        if not self.saved.is_empty():
            self.before |= self.saved.of_units([u for u in judged.units if u not in self.outcomes])
        failed = any(gap.kind == "detector_failed" for gap in judged.tally.gaps)
        for unit in judged.units:
            old = self.outcomes.get(unit) or self.before.get(unit)
            new = judged.outcomes.get(unit)
            if not (old or new):
                continue
            if not (old or failed or unit in judged.with_pieces):
                self._settled.add(unit)
            old, new = old or NOTHING, new or NOTHING
            is_partial = failed or (old.audience is not None and not together)
            self.outcomes[unit] = self._updated(old, new, is_partial=is_partial)
            self._note_copies(unit, self.outcomes[unit])
        return judged.tally

    def has_suspects(self) -> bool:
        return self.saved.has_suspects() or any(o.audience for o in self.outcomes.values())

    def suspects(self) -> dict[int, int]:
        """By unit, its audience."""
        known = self.saved.suspects() | {u: each.audience for u, each in self.outcomes.items()}
        return {unit: audience for unit, audience in known.items() if audience is not None}

    def judge_suspects(self, after: int, most: int) -> int | None:
        """Judges about `most` facts of the suspects of the audiences after this one.

        Returns the last audience that was judged, or None if it was the last of all.
        """
        suspects = {unit: each for unit, each in self.suspects().items() if each > after}
        last, units = next(_by_audience(suspects, self.units.sizes(suspects), most))
        self.judge_slices(self.units.slices(units), together=True)
        return last

    def judge_open_suspects(self, processes: int) -> None:
        """Judges those that may give something new. Call it once nothing more is appended."""
        suspects = {u: each for u, each in self.suspects().items() if u not in self._settled}
        groups = _by_audience(suspects, self.units.sizes(suspects), FACTS_AT_ONCE // 2)
        # A group makes several slices only if one audience's suspects do not fit in memory.
        slices = (some for _, units in groups for some in self.units.slices(units))
        self.judge_slices(slices, processes, together=True)

    def judge_readers_of_copies(self) -> None:
        """A row that turned out to be a copy, or not to be one, bears on all who read it."""
        while self._recopied:
            rows, self._recopied = self._recopied, set()
            readers = self.units.downstream(self.units.readers_of(rows))
            self.judge_stored(readers - self._copies.keys())

    def changes(self) -> dict[int, Outcome]:
        """The outcomes that differ from the saved ones, as they may be saved."""
        bare = {unit: _without_text(outcome) for unit, outcome in self.outcomes.items()}
        return {unit: new for unit, new in bare.items() if new != self.before.get(unit, NOTHING)}

    def _updated(self, old: Outcome, new: Outcome, *, is_partial: bool) -> Outcome:
        """A judgement that did not see all that the old one saw takes nothing back."""
        if not old.hits and not is_partial:
            return new
        found = {_essence(hit) for hit in new.hits}
        kept = (h for h in old.hits if _essence(h) not in found and (is_partial or self._stands(h)))
        audience = old.audience if is_partial and new.audience is None else new.audience
        return Outcome((*new.hits, *kept), audience, new.copies)

    def _stands(self, hit: Hit) -> bool:
        """Whether a hit may be missing only because its grounds are no longer in the store."""
        traffic, ownership = self._horizons
        origins = [hop.place for hop in hit.path]
        return (
            (self.units.settings.semantic and hit.signal == "semantic")  # it needs the texts
            or _is_before(hit.exposure, traffic)
            or any(_is_before(place, ownership) for place in origins)
        )

    def _note_copies(self, unit: int, outcome: Outcome) -> None:
        old = self._copies.pop(unit, ())
        if outcome.copies:
            self._copies[unit] = outcome.copies
        self._recopied.update(row for row, _ in set(old) ^ set(outcome.copies))

    def _close_evicted(self, units: set[int]) -> None:
        self.before |= self.saved.of_units(units - self.outcomes.keys())
        for unit in units:
            old = self.outcomes.get(unit) or self.before.get(unit, NOTHING)
            self.outcomes[unit] = Outcome(old.hits, None, old.copies)


class _UnitFinder:
    """Which units of a batch some places are in. The place of a row does not say whose it is."""

    def __init__(self, batch: Batch, places: list[Place]) -> None:
        self._ids = batch.ids
        facts = batch.traced.facts
        wanted = {(p.source, p.item_id) for p in places if not (p.trace_id or p.read_id)}
        self._rows = defaultdict[Hashable, dict[str | None, list[Holding]]](dict)
        for row in facts.holdings if wanted else ():
            if (row.source, row.item_id) in wanted and not row.trace_id:
                self._rows[row.source, row.item_id].setdefault(row.principal, []).append(row)
        readers: list[Any] = [*facts.callers, *facts.reads] if places else []
        self._readers = {unit_key(fact): fact.principal for fact in reversed(readers)}

    def units_of(self, hit: Hit) -> set[int]:
        place = hit.exposure
        if (key := unit_key(place)) in self._ids:
            return {self._ids[key]}
        by_owner = self._rows.get((place.source, place.item_id), {})
        rows = by_owner.get(hit.exposed_to) or [row for some in by_owner.values() for row in some]
        shown = hit.evidence.sha256 if hit.evidence else None
        rows = [row for row in rows if row.text and row.text.hex() == shown] or rows
        return {self._ids[unit_key(row)] for row in rows}

    def readers_at(self, place: Place) -> Iterator[tuple[int, str | None]]:
        if (key := unit_key(place)) in self._ids:
            yield self._ids[key], self._readers.get(key)
            return
        for rows in self._rows.get((place.source, place.item_id), {}).values():
            yield from ((self._ids[unit_key(row)], row.principal) for row in rows)


def signature(settings: Settings, rules: RuleSet) -> int:
    """Equal for two judges that would find the same in the same facts."""
    text = settings.content, settings.similarity_threshold, settings.semantic
    others = settings.strict, settings.clock_tolerance, settings.identity
    versions = sorted((rule.id, rule.version) for rule in rules.infos.values())
    return int.from_bytes(sha256(ascii((text, others, versions)).encode()).digest()[:7])


def spans_of(units: Units, trace_ids: Collection[str]) -> dict[str, list[Span]]:
    spans = defaultdict[str, list[Span]](list)
    for _, fact, *_ in units.stored(units.ids(trace_ids)):
        if isinstance(fact, Span):
            spans[fact.trace_id].append(fact)
    return spans


def _judge_slice(copies: _CopiesByUnit, units: Units, some: list[int]) -> tuple[Judged, set[int]]:
    """Also gives those of the units that are no longer stored."""
    judged = judge_batch(units, units.load(some), _copies_outside({*some}, copies))
    return judged, set(some).difference(judged.units)


def _copies_outside(skipped: Collection[int], by_unit: _CopiesByUnit) -> Copies:
    copies = defaultdict[Holding, list[Holding]](list)
    for unit, pairs in by_unit.items():
        for row, origin in () if unit in skipped else pairs:
            copies[row].append(origin)
    return copies


def _by_audience(
    suspects: Mapping[int, int], sizes: Mapping[int, int], most: int
) -> Iterator[tuple[int | None, list[int]]]:
    """Slices of about `most` facts, each with its last audience, or with None at the end."""
    ordered = sorted((audience, unit) for unit, audience in suspects.items())
    some: list[int] = []
    last, total = None, 0
    for audience, group in groupby(ordered, key=lambda pair: pair[0]):
        if total >= most:
            yield last, some
            some, total = [], 0
        for _, unit in group:
            some.append(unit)
            total += sizes[unit]
        last = audience
    yield None, some


def _essence(hit: Hit) -> Hashable:
    return hit.signal, hit.owner, hit.exposed_to, hit.subject, hit.exposure.span_id, hit.note


def _is_before(place: Place, horizon: int | None) -> bool:
    moment = to_datetime(horizon)
    return horizon is not None and (place.time is None or bool(moment and place.time <= moment))


def _without_text(outcome: Outcome) -> Outcome:
    hits = sorted(map(without_text, outcome.hits), key=repr)
    return Outcome(tuple(hits), outcome.audience, outcome.copies)
