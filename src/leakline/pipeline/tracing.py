"""The second stage: everything that one trace says by itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, groupby, islice
from operator import attrgetter

from msgspec import Struct, field, structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Caller, Facts, Span
from leakline.pipeline.trace_coverage import trace_counts
from leakline.rules.ruleset import RuleSet
from leakline.signals import drift, rule
from leakline.signals.drift import Shift
from leakline.signals.hit import Hit
from leakline.sources.traces.chains import Chains, Tree, in_order, sole_voice
from leakline.sources.traces.facts import add_facts

_TRACES_IN_A_SLICE = 250
"""Enough to pay for passing a slice on, and few enough that its facts are still in the cache."""


class Traced(Struct, kw_only=True):
    """What the per-key stage needs of some traces. The spans themselves are not among it."""

    facts: Facts = field(default_factory=Facts)
    shifts: list[Shift] = []
    hits: list[Hit] = []
    counts: Counter[str] = field(default_factory=Counter)
    """Spans and traces, and those of them that fall short (see `pipeline.trace_coverage`)."""

    def extend(self, other: "Traced") -> None:
        self.facts.extend(other.facts)
        self.shifts += other.shifts
        self.hits += other.hits
        self.counts += other.counts


class Traces:
    """Spans by trace. A trace's tree is built when it is needed and not kept."""

    def __init__(self, spans: Iterable[Span], settings: Settings, rules: RuleSet) -> None:
        self._settings = settings
        self._rules = rules
        self._directory = Directory(settings)
        self._chains = Chains(settings.boundary, self._directory)
        self.spans = defaultdict[str, list[Span]](list)
        self.add(spans)

    def add(self, spans: Iterable[Span]) -> None:
        for trace_id, run in groupby(spans, attrgetter("trace_id")):
            self.spans[trace_id] += run

    def remove(self, trace_ids: Iterable[str]) -> list[Span]:
        return [span for trace_id in trace_ids for span in self.spans.pop(trace_id, ())]

    def traced(
        self,
        beside: Facts | None = None,
        position: int = 0,
        positions: Mapping[str, int] | None = None,
    ) -> Traced:
        """What the traces say, together with the facts `beside` them that are not spans.

        Spans without times are numbered in file order, from `position` or, if they are
        scattered over an input, from their trace's entry in `positions`.
        """
        traced = Traced()
        if beside:
            traced.facts.extend(structs.replace(beside, spans=[]))
        self._trace(self.spans, traced, position, positions)
        return traced

    def slices(self, position: int) -> Iterator[Traced]:
        """What the traces say, a few traces at a time."""
        trace_ids = iter(self.spans)
        while some := [*islice(trace_ids, _TRACES_IN_A_SLICE)]:
            self._trace(some, traced := Traced(), position, None)
            position += traced.counts["spans"]
            yield traced

    def _trace(
        self,
        trace_ids: Iterable[str],
        traced: Traced,
        position: int,
        positions: Mapping[str, int] | None,
    ) -> None:
        facts, content, count = traced.facts, self._settings.content, 0
        counted: list[str] = []
        for trace_id in trace_ids:
            spans = self.spans[trace_id]
            if root := sole_voice(spans):
                tree = self._chains.tree([root])
            else:
                tree = self._chains.tree(spans := in_order(spans))
                traced.shifts += drift.shifts(tree)
                if violations := list(self._rules.evaluate(spans)):
                    traced.hits += rule.detect(violations, tree, self._directory)
            start = positions.get(trace_id, 0) if positions else position + count
            add_facts(tree, start, facts)
            _add_callers(tree, start, facts.callers)
            counted += trace_counts(tree, spans, content=content)
            count += len(spans)
        traced.counts.update(counted)
        if count:
            traced.counts["spans"] += count

    def trees(self, trace_ids: Iterable[str]) -> dict[str, Tree]:
        return {
            trace_id: self._chains.tree(in_order(self.spans[trace_id]))
            for trace_id in trace_ids
            if trace_id in self.spans
        }


def first_positions(spans: Iterable[Span], position: int) -> dict[str, int]:
    """Where each trace begins, when the first does at `position` and each follows the last."""
    sizes = Counter(span.trace_id for span in spans)
    return dict(zip(sizes, accumulate(sizes.values(), initial=position), strict=False))


def _add_callers(tree: Tree, position: int, callers: list[Caller]) -> None:
    for step in tree.steps:
        if (chain := step.chain) and chain.root is step.span:
            time = position if step.span.start is None else step.span.start
            callers.append(Caller(chain.caller, chain.standing, time, step.span.trace_id))
