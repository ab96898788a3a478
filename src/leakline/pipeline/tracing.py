"""The second stage: everything that one trace says by itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate, groupby
from operator import attrgetter

from msgspec import Struct, field, structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Caller, Facts, Span
from leakline.pipeline.trace_coverage import count_trace
from leakline.rules.ruleset import RuleSet
from leakline.signals import drift, rule
from leakline.signals.drift import Shift
from leakline.signals.hit import Hit
from leakline.sources.traces.chains import Chains, Tree, in_order, sole_voice
from leakline.sources.traces.facts import add_facts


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
        counts = traced.counts
        for trace_id, unordered in self.spans.items():
            root = sole_voice(unordered)
            spans = [root] if root else in_order(unordered)
            tree = self._chains.tree(spans)
            start = positions.get(trace_id, 0) if positions else position + counts["spans"]
            add_facts(tree, start, traced.facts)
            counts["spans"] += len(unordered if root else spans)
            if not root:
                traced.shifts += drift.shifts(tree)
                if violations := list(self._rules.evaluate(spans)):
                    traced.hits += rule.detect(violations, tree, self._directory)
            count_trace(tree, unordered if root else spans, counts, content=self._settings.content)
            _add_callers(tree, start, traced.facts.callers)
        return traced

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
