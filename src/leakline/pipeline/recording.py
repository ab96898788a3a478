"""Saves an evaluation, rebuilds the findings that it touches, and acts on what is new in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from leakline.alerts import events, quarantine
from leakline.alerts.reactions import react
from leakline.model.coverage import Coverage
from leakline.model.findings import Finding
from leakline.pipeline import locating
from leakline.pipeline.evaluation import Evaluation, spans_of, trees_of
from leakline.pipeline.findings import combine, merge
from leakline.pipeline.units import Units
from leakline.signals.hit import Hit
from leakline.storage.database import Database
from leakline.storage.findings import (
    COVERAGE,
    FINDINGS,
    RULES,
    TREES,
    Stored,
    with_excerpt,
    without_text,
)
from leakline.storage.outcomes import NOTHING, Pair, pair_of
from leakline.storage.records import Records

FINDING_IDS = Records("finding_ids", tuple[str, ...])
"""By the id of an owner and a reader, their findings and notes."""


def record(
    evaluation: Evaluation, seen_again: Collection[int] = ()
) -> tuple[list[Finding], dict[str, str]]:
    """Call it inside a transaction. The findings of the units `seen_again` expire afresh.

    Returns the findings that are new and not suppressed, and the excerpts of all, by id.
    """
    units, changes = evaluation.units, evaluation.changes()
    database = units.store.database
    evaluation.saved.replace(changes)
    touched = [u for u in evaluation.outcomes if u in changes or u in seen_again]
    current = [hit for unit in touched for hit in evaluation.outcomes[unit].hits]
    earlier = (hit for unit in changes for hit in evaluation.before.get(unit, NOTHING).hits)
    pairs = {pair_of(hit) for hits in (current, earlier) for hit in hits}
    if not pairs:
        return [], {}

    found, notes = merge(evaluation.saved.of_pairs(pairs))
    rebuilt = {f.id: Stored(f, note=True, rebuilt=True) for f in notes}
    rebuilt |= {f.id: Stored(f, note=False, rebuilt=True) for f in found}
    _withdraw(database, _vanished(evaluation, pairs, rebuilt), rebuilt)
    stored = [_store(database, each) for each in rebuilt.values()]

    traces = {hit.exposure.trace_id for hit in current if hit.exposure.trace_id}
    sightings = ((now.finding, before) for now, before in stored if not now.note)
    new = react(database, units.settings, sightings, spans_of(units, traces))
    _store_trees(units, locating.shown_traces((*found, *notes), among=traces))
    excerpts = _excerpts(found, current)
    return [with_excerpt(rebuilt[key].finding, excerpts.get(key, "")) for key in new], excerpts


def record_coverage(units: Units, coverage: Coverage) -> None:
    """Stores what `leakline report` shows beside the findings. Call it inside a transaction."""
    database = units.store.database
    for rule in units.rules.infos.values():
        if RULES.get(database, rule.id) != rule:
            RULES.put(database, rule.id, rule, expires=False)
            database.count("revision")
    COVERAGE.put(database, "", coverage)


def _vanished(evaluation: Evaluation, pairs: set[Pair], rebuilt: Mapping[str, Stored]) -> set[str]:
    """Updates the list of each pair's findings, and returns the ids that are no longer on it."""
    database, vanished = evaluation.units.store.database, set[str]()
    ids = defaultdict[Pair, list[str]](list)
    for key, stored in rebuilt.items():
        ids[stored.finding.owner, stored.finding.exposed_to].append(key)
    for pair, number in zip(pairs, evaluation.saved.pair_ids(pairs), strict=True):
        vanished.update(FINDING_IDS.get(database, str(number)) or ())
        FINDING_IDS.put(database, str(number), tuple(ids[pair]))
    return vanished - {key for key, stored in rebuilt.items() if not stored.note}


def _withdraw(database: Database, ids: set[str], rebuilt: Mapping[str, Stored]) -> None:
    """Deletes the findings that later facts have explained, or have turned into notes."""
    withdrawn = set()
    for key in sorted(ids):
        old = FINDINGS.get(database, key)
        if old is None or not old.rebuilt or (old.note and key in rebuilt):
            continue
        database.count("revision")
        if old.inherited:
            FINDINGS.put(database, key, old.inherited)
            continue
        FINDINGS.delete(database, key)
        if not old.note:
            withdrawn.add(key)
            principals = events.involved(old.finding)
            events.emit(database, "finding.withdrawn", principals, {"finding_id": key})
    if withdrawn:
        quarantine.lift(database, withdrawn)


def _store(database: Database, new: Stored) -> tuple[Stored, Finding | None]:
    """Saves a finding. Returns it as saved, and its earlier version unless that was a note."""
    key = new.finding.id
    old = FINDINGS.get(database, key)
    inherited = old and (old.inherited if old.rebuilt else old)
    if inherited and inherited.note == new.note:
        new = Stored(combine(inherited.finding, new.finding), new.note, True, inherited)
    elif inherited and new.note:
        new = inherited
    if new == old:
        FINDINGS.touch(database, key)
    else:
        FINDINGS.put(database, key, new)
        database.count("revision")
    return new, old.finding if old and not old.note else None


def _store_trees(units: Units, trace_ids: list[str]) -> None:
    database = units.store.database
    for trace_id, tree in locating.span_trees(trace_ids, trees_of(units, trace_ids)).items():
        if TREES.get(database, trace_id) == tree:
            TREES.touch(database, trace_id)
        else:
            TREES.put(database, trace_id, tree)
            database.count("revision")


def _excerpts(findings: Iterable[Finding], hits: Iterable[Hit]) -> dict[str, str]:
    """Stored hits have no excerpt, so each is taken from the hit as it was just found."""
    shown = {without_text(hit).evidence: hit.evidence.excerpt for hit in hits if hit.evidence}
    return {f.id: excerpt for f in findings if (excerpt := shown.get(f.evidence))}
