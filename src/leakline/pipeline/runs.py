"""`scan` and `audit` with a state: judged in the light of earlier runs, and kept whole or not."""

from collections.abc import Callable, Container

from msgspec import structs

from leakline.alerts import decisions, events, webhook
from leakline.alerts.courier import Courier
from leakline.config.settings import Settings
from leakline.model.facts import Digest, Facts, Span
from leakline.model.report import Report
from leakline.pipeline import retention
from leakline.pipeline.judge import judge
from leakline.pipeline.losses import with_losses
from leakline.pipeline.mirror import Mirror
from leakline.pipeline.recording import Judgement, record
from leakline.rules.ruleset import RuleSet
from leakline.storage import log
from leakline.storage.database import Database
from leakline.storage.turns import alone


def judge_with_state(
    collect: Callable[[Container[Digest]], Facts], settings: Settings, rules: RuleSet
) -> Report:
    """Reports on what `collect` returns. It need not fingerprint the texts that it is given."""
    webhook.check(settings.alerts)
    with Database(settings.state) as state:
        log.keep_to(state, settings.boundary)
        with alone(state):
            report = with_losses(state, _run(state, collect, settings, rules))
        courier = Courier(state, settings)
        courier.finish()
        gaps = (*report.coverage.gaps, *events.try_flush(state), *courier.gaps)
    return structs.replace(report, coverage=structs.replace(report.coverage, gaps=gaps))


def _run(
    state: Database,
    collect: Callable[[Container[Digest]], Facts],
    settings: Settings,
    rules: RuleSet,
) -> Report:
    mirror = Mirror(state, settings.state)
    mirror.catch_up()
    collected = collect(() if settings.semantic else mirror)  # the log lacks the text to embed
    mirror.catch_up()  # a monitor may have gone on meanwhile
    now, texts = mirror.now(), mirror.texts_with(collected)
    stamped = mirror.stamped(collected, now)
    facts = log.gathered([*_earlier_spans(stamped, mirror), *log.entries(stamped)], texts)
    report = judge(facts, settings, rules, _history(facts, mirror) if mirror.size else None)
    # Gaps belong to this run's input, and would only mislead a later one.
    news = mirror.news(structs.replace(stamped, gaps=[], probes=[]), now)
    with state.writing():
        report = structs.replace(report, coverage=retention.with_evictions(state, report.coverage))
        record(state, settings, Judgement(report=report, traces=_exposed(facts, report)))
        log.append(state, news, texts, now)
        # Last, so that a run always sees the one before it, however long ago that was.
        if doomed := retention.due(state, settings.state):
            mirror.catch_up()
        retention.evict(state, settings.state, mirror.losses(doomed))
        return report.decided(decisions.in_force(state, settings))


def _earlier_spans(facts: Facts, mirror: Mirror) -> list[Span]:
    """The rest of the traces that an earlier run had a part of, as when a file was rotated."""
    continued = [span for span in facts.spans if span.trace_id in mirror.traces]
    present = {(span.trace_id, span.span_id) for span in continued if not span.log_record}
    return [
        span
        for trace_id in dict.fromkeys(span.trace_id for span in continued)
        for span in mirror.traces[trace_id]
        if span.log_record or (trace_id, span.span_id) not in present
    ]


def _history(facts: Facts, mirror: Mirror) -> Facts:
    traced = {span.trace_id for span in facts.spans}
    present = {*facts.holdings, *facts.reads, *facts.sessions, *facts.faults}
    spans = (span for key, trace in mirror.traces.items() if key not in traced for span in trace)
    loose = (fact for fact in mirror.loose if fact not in present)
    return log.gathered([*spans, *loose], {**mirror.texts, **facts.texts})


def _exposed(facts: Facts, report: Report) -> dict[str, list[Span]]:
    traces: dict[str, list[Span]] = {trace_id: [] for trace_id in report.traces}
    for span in facts.spans:
        if span.trace_id in traces:
            traces[span.trace_id].append(span)
    return traces
