"""Stores one judgement, and acts on what is new in it."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct, structs

from leakline.alerts import events, quarantine
from leakline.alerts.reactions import react
from leakline.config.settings import Settings
from leakline.model.facts import Span
from leakline.model.findings import Finding
from leakline.model.report import Report
from leakline.pipeline.findings import combine
from leakline.storage import findings
from leakline.storage.database import Database
from leakline.storage.findings import COVERAGE, FINDINGS, RULES, TREES, Stored


class Judgement(Struct, frozen=True, kw_only=True):
    report: Report
    traces: Mapping[str, Iterable[Span]]
    """The spans that were judged, by trace id."""
    judge: bytes = b""
    """Empty where the findings are never to be withdrawn."""
    position: int = 0
    covers: Callable[[Finding], bool] | None = None
    """Given if the whole log was judged: whether all that a finding rests on was still in it."""


def record(database: Database, settings: Settings, judgement: Judgement) -> list[Finding]:
    """Call it inside a transaction. Returns the findings that are new and not suppressed."""
    report = judgement.report
    sighted = {f.id: (f, False) for f in (*report.findings, *report.suppressed)}
    sighted = {f.id: (f, True) for f in report.notes} | sighted
    if judgement.covers:
        _withdraw(database, judgement, sighted)
    stored = [(f, note, _store(database, judgement, f, note)) for f, note in sighted.values()]
    sightings = ((_bare(finding), before) for finding, note, before in stored if not note)
    new = [sighted[key][0] for key in react(database, settings, sightings, judgement.traces)]
    _store_context(database, report)
    return new


def _store(database: Database, judgement: Judgement, seen: Finding, note: bool) -> Finding | None:
    """Returns the finding as it was stored before, if it was, and not as a note."""
    old = FINDINGS.get(database, seen.id)
    fresh = Stored(_bare(seen), note, judgement.judge, judgement.position)
    if old is None or (old.note and not note) or _overruled(old, judgement):
        stored = fresh
    elif note and not old.note:
        stored = old
    else:
        judge = old.judge if old.judge == judgement.judge else b""
        position = max(old.position, judgement.position)
        stored = Stored(combine(old.finding, fresh.finding), note, judge, position)
    if old and (old.finding, old.note, old.judge) == (stored.finding, stored.note, stored.judge):
        FINDINGS.touch(database, seen.id)
    else:
        FINDINGS.put(database, seen.id, stored)
        database.count("revision")
    return old.finding if old and not old.note else None


def _withdraw(
    database: Database, judgement: Judgement, sighted: Mapping[str, tuple[Finding, bool]]
) -> None:
    """Take back what later facts have explained away, or have made a mere note."""
    withdrawn = set()
    for key, old in FINDINGS.all(database).items():
        gone = key not in sighted or (sighted[key][1] and not old.note)
        if gone and _overruled(old, judgement):
            FINDINGS.delete(database, key)
            database.count("revision")
            if not old.note:
                withdrawn.add(key)
                principals = events.involved(old.finding)
                events.emit(database, "finding.withdrawn", principals, {"finding_id": key})
    if withdrawn:
        quarantine.lift(database, withdrawn)


def _overruled(old: Stored, judgement: Judgement) -> bool:
    """Whether this judgement knew all that the old one did. If not, its silence means nothing."""
    return (
        judgement.covers is not None
        and old.judge == judgement.judge
        and old.position <= judgement.position
        and "semantic" not in old.finding.signals  # it needs the text, which the log lacks
        and judgement.covers(old.finding)
    )


def _store_context(database: Database, report: Report) -> None:
    for trace_id, tree in report.traces.items():
        if TREES.get(database, trace_id) == tree:
            TREES.touch(database, trace_id)
        else:
            TREES.put(database, trace_id, tree)
            database.count("revision")
    for rule in report.rules:
        if RULES.get(database, rule.id) != rule:
            RULES.put(database, rule.id, rule, expires=False)
            database.count("revision")
    COVERAGE.put(database, "", report.coverage)


def _bare(finding: Finding) -> Finding:
    return structs.replace(findings.with_excerpt(finding, ""), decision=None)
