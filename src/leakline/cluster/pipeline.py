"""From blocks of input to a report. Only findings and coverage come back to the driver."""

from collections import Counter
from functools import partial
from itertools import chain

from msgspec import Struct, field, structs

from leakline.cluster.rounds import Rounds
from leakline.cluster.shares import Mail, Shares, place
from leakline.cluster.tables import Shard
from leakline.cluster.view import View
from leakline.config.settings import Settings
from leakline.model.facts import Facts
from leakline.model.findings import Finding, worst_first
from leakline.model.report import Report, SpanNode
from leakline.pipeline import coverage, findings, judge, locating
from leakline.pipeline.tracing import Traces
from leakline.rules.ruleset import RuleSet
from leakline.signals.hit import Hit


class Batch(Struct):
    facts: Facts = field(default_factory=Facts)
    positions: dict[str, int] = {}
    """Where in the input each trace without times begins."""


def run(taken: Shares[Batch], settings: Settings, rules: RuleSet) -> Report:
    """`taken` is what the first stage made of each partition of the input."""
    count = taken.count
    batches = taken.send(partial(_by_key, count=count)).map(_joined).kept()

    def view(batch: Batch) -> View:
        traces, others = Traces(batch.facts.spans, settings, rules), _without_texts(batch.facts)
        return View(traces.traced(beside=others, positions=batch.positions), settings)

    def examine(view: View) -> judge.Examined:
        text = view.text if settings.content else None
        return judge.examine(view.traced, view.ledger, text, settings, rules)

    rounds = Rounds(batches.map(view).kept(), batches.map(_texts).kept())
    if settings.content:
        rounds.of_text()
    else:
        rounds.of_labels()
    examined = rounds.views.map(examine).kept()
    rounds.release()

    seen = examined.map(lambda each: structs.replace(each, hits=[])).collect()
    gaps = [*chain.from_iterable(each.gaps for each in seen), *rounds.gaps, *rules.skipped]
    counts = sum((each.counts for each in seen), Counter[str]())
    covered = coverage.coverage(counts, rounds.population, gaps, (), settings)
    traces = batches.map(lambda batch: Traces(batch.facts.spans, settings, rules))
    found, notes = _findings(examined.map(lambda each: each.hits), traces)
    trees = _span_trees(locating.shown_traces((*found, *notes)), traces)
    examined.release()
    batches.release()
    return judge.report(found, notes, trees, covered, settings, rules)


def _by_key(batch: Batch, count: int) -> Mail[Batch]:
    """Nothing is placed by its principal, so one huge tenant spreads like any other."""
    facts, parts = batch.facts, [Batch() for _ in range(count)]
    for span in facts.spans:
        parts[place(span.trace_id, count)].facts.spans.append(span)
    for trace_id, position in batch.positions.items():
        parts[place(trace_id, count)].positions[trace_id] = position
    for row in facts.holdings:
        parts[place(row.item_id, count)].facts.holdings.append(row)
    for read in facts.reads:
        parts[place(read.read_id, count)].facts.reads.append(read)
    for digest, text in facts.texts.items():
        parts[place(("text", digest), count)].facts.texts[digest] = text
    parts[0].facts.gaps = facts.gaps
    return enumerate(parts)


def _joined(parts: list[Batch]) -> Batch:
    whole = Batch()
    for part in parts:
        whole.facts.extend(part.facts)
        for trace_id, position in part.positions.items():
            whole.positions[trace_id] = min(position, whole.positions.get(trace_id, position))
    return whole


def _without_texts(facts: Facts) -> Facts:
    return structs.replace(facts, texts={})


def _texts(batch: Batch) -> Shard:
    return {("text", digest): text for digest, text in batch.facts.texts.items()}


def _findings(
    hits: Shares[list[Hit]], traces: Shares[Traces]
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    count = hits.count

    def by_trace(some: list[Hit]) -> Mail[Hit]:
        return ((place(hit.exposure.trace_id or hit.exposure, count), hit) for hit in some)

    def by_pair(pair: tuple[Traces, list[Hit]]) -> Mail[Hit]:
        known, some = pair
        trees = known.trees({hit.exposure.trace_id or "" for hit in some})
        return ((place((h.owner, h.exposed_to), count), h) for h in locating.locate(some, trees))

    merged = traces.beside(hits.send(by_trace)).send(by_pair).map(findings.merge).collect()
    return (
        worst_first(chain.from_iterable(found for found, _ in merged)),
        worst_first(chain.from_iterable(notes for _, notes in merged)),
    )


def _span_trees(shown: list[str], traces: Shares[Traces]) -> dict[str, tuple[SpanNode, ...]]:
    if not shown:
        return {}
    parts = traces.map(lambda known: locating.span_trees(shown, known.trees(shown))).collect()
    trees = {trace_id: nodes for part in parts for trace_id, nodes in part.items()}
    return {trace_id: trees[trace_id] for trace_id in shown if trace_id in trees}
