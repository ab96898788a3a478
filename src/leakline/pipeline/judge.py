"""From facts to a report. The same facts in any order give the same findings."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import chain

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.lookups.lookups import Lookups, MemoryLookups
from leakline.model.coverage import Coverage, Gap
from leakline.model.facts import Facts
from leakline.model.findings import Decision, Finding
from leakline.model.report import Report, SpanNode, verdict
from leakline.model.time import to_datetime
from leakline.pipeline import coverage, findings, locating
from leakline.pipeline.detection import detect
from leakline.pipeline.tracing import Traced, Traces
from leakline.processes import usable_cores
from leakline.rules.ruleset import RuleSet
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, Watch
from leakline.sources.traces.chains import Tree


class Examined(Struct, frozen=True):
    hits: list[Hit]
    suspects: list[Watch]
    """Where text was seen that later facts may explain, or add to."""
    copies: Copies
    gaps: list[Gap]
    counts: Counter[str]
    latest: int
    """The time of the newest trace or read."""


def judge(facts: Facts, settings: Settings, rules: RuleSet) -> Report:
    """Reports on facts that are all in memory, and have no history."""
    traces = Traces(facts.spans, settings, rules)
    return conclude(traces.traced(beside=facts), traces.trees, settings, rules)


def conclude(
    traced: Traced,
    trees_of: Callable[[set[str]], Mapping[str, Tree]],
    settings: Settings,
    rules: RuleSet,
) -> Report:
    threads = min(2, usable_cores(settings.workers))  # more would wait for the interpreter
    lookups = MemoryLookups(traced.facts, Directory(settings), threads)
    seen = examine(traced, lookups, settings, rules, {})
    gaps, principals = [*traced.facts.gaps, *seen.gaps, *rules.skipped], lookups.count_principals()
    covered = coverage.coverage(seen.counts, principals, gaps, traced.facts.probes, settings)
    covered = structs.replace(covered, latest=to_datetime(seen.latest))
    trees = trees_of({hit.exposure.trace_id for hit in seen.hits if hit.exposure.trace_id})
    found, notes = findings.merge(locating.locate(seen.hits, trees))
    shown = locating.span_trees(locating.shown_traces((*found, *notes)), trees)
    return report(found, notes, shown, covered, settings, rules)


def examine(
    traced: Traced, lookups: Lookups, settings: Settings, rules: RuleSet, copies: Copies
) -> Examined:
    """Runs every signal on whole units. `copies` are those that were found among other units."""
    facts, text = traced.facts, None
    if facts.texts or copies or settings.semantic:
        from leakline.pipeline.comparison import Comparison  # NumPy is slow to load

        text = Comparison(facts, lookups, settings, copies)
    found = [*detect(traced, lookups, text, settings, rules)]
    gaps = [gap for gap in found if isinstance(gap, Gap)]
    times = chain((caller.time for caller in facts.callers), (r.time or 0 for r in facts.reads))
    return Examined(
        [*traced.hits, *(hit for hit in found if isinstance(hit, Hit))],
        [watch for watch in found if isinstance(watch, Watch)],
        text.new_copies if text and not any(gap.error for gap in gaps) else {},
        gaps,
        traced.counts + coverage.count(facts, lookups, Directory(settings)),
        max(times, default=0),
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
