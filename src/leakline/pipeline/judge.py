"""From facts to a report. The same facts in any order give the same findings."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.ledger.ledger import Ledger
from leakline.model.coverage import Coverage, Gap
from leakline.model.facts import Facts
from leakline.model.findings import Decision, Finding
from leakline.model.report import Report, SpanNode, verdict
from leakline.pipeline import coverage, findings, locating
from leakline.pipeline.detection import detect
from leakline.pipeline.tracing import Traced, Traces
from leakline.rules.ruleset import RuleSet
from leakline.signals.hit import Hit
from leakline.sources.traces.chains import Tree

if TYPE_CHECKING:
    from leakline.pipeline.comparison import Comparison


class Examined(Struct, frozen=True):
    hits: list[Hit]
    gaps: list[Gap]
    counts: Counter[str]


def judge(facts: Facts, settings: Settings, rules: RuleSet, history: Facts | None = None) -> Report:
    """Reports on `facts`. What is in `history` only says whose things are."""
    ledger = Ledger(Directory(settings))
    traces = Traces(facts.spans, settings, rules)
    traced = traces.traced(beside=facts)
    known = traced
    if history:
        known = Traces(history.spans, settings, rules).traced(beside=history)
        known.extend(traced)
    ledger.add(known.facts, known.callers)
    return conclude(traced, traces.trees, ledger, settings, rules)


def conclude(
    traced: Traced,
    trees_of: Callable[[set[str]], Mapping[str, Tree]],
    ledger: Ledger,
    settings: Settings,
    rules: RuleSet,
) -> Report:
    """Reports on `traced`, which `ledger` must already hold."""
    seen = examine(traced, ledger, _comparison(traced.facts, ledger, settings), settings, rules)
    gaps = [*seen.gaps, *rules.skipped]
    covered = coverage.coverage(seen.counts, ledger.population, gaps, traced.facts.probes, settings)
    trees = trees_of({hit.exposure.trace_id for hit in seen.hits if hit.exposure.trace_id})
    found, notes = findings.merge(locating.locate(seen.hits, trees))
    shown = locating.span_trees(locating.shown_traces((*found, *notes)), trees)
    return report(found, notes, shown, covered, settings, rules)


def examine(
    traced: Traced, ledger: Ledger, text: "Comparison | None", settings: Settings, rules: RuleSet
) -> Examined:
    found = [*detect(traced, ledger, text, settings, rules)]
    return Examined(
        [*traced.hits, *(hit for hit in found if isinstance(hit, Hit))],
        [*traced.facts.gaps, *(gap for gap in found if isinstance(gap, Gap))],
        traced.counts + coverage.count(traced.facts, ledger, Directory(settings)),
    )


def report(
    found: tuple[Finding, ...],
    notes: tuple[Finding, ...],
    traces: dict[str, tuple[SpanNode, ...]],
    covered: Coverage,
    settings: Settings,
    rules: RuleSet,
) -> Report:
    accepted = {key: Decision("intended", reason) for key, reason in settings.suppress.items()}
    whole = Report(
        verdict=verdict(bool(found), covered),
        findings=found,
        notes=notes,
        coverage=covered,
        rules=tuple(rules.infos.values()),
        traces=traces,
    )
    return whole.decided(accepted) if accepted else whole


def _comparison(facts: Facts, ledger: Ledger, settings: Settings) -> "Comparison | None":
    if not (ledger.texts or settings.semantic):
        return None  # and NumPy need not load
    from leakline.pipeline.comparison import Comparison

    return Comparison(facts, ledger.text_lookups(), settings)
