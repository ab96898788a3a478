"""Running the test cases that a rule carries."""

from typing import Any

import msgspec
from msgspec import Struct, field

from leakline.model.facts import Span
from leakline.model.observations import RawSpan
from leakline.rules.rule import Case, Rule
from leakline.rules.ruleset import RuleSet
from leakline.sources.files.values import as_id, parse_time


class _CaseSpan(Struct):
    id: str | int = ""
    kind: str | None = None
    span_kind: str | None = field(default=None, name="span.kind")
    name: str = ""
    start_time: str | int | float | None = None
    attributes: dict[str, Any] | None = None


class _CaseTrace(Struct):
    spans: list[_CaseSpan]


def failures(rule: Rule) -> list[tuple[int, str]]:
    """The line of each case that fails, and what went wrong. The rule runs alone."""
    rules = RuleSet([rule])
    return [
        (case.line, f"{problem} ({case.description})" if case.description else problem)
        for case in rule.cases
        if (problem := _problem(case, rules))
    ]


def _problem(case: Case, rules: RuleSet) -> str | None:
    try:
        spans = _spans(case.trace, rules)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        return f"the input is not ATR span JSON: {error}"
    violation = next(rules.evaluate(spans), None)
    if violation is None:
        return "should trigger but did not" if case.triggers else None
    return None if case.triggers else f"should not trigger but did: {violation.message}"


def _spans(trace: object, rules: RuleSet) -> list[Span]:
    parsed = msgspec.json.decode(trace) if isinstance(trace, str) else trace
    spans = []
    for position, span in enumerate(msgspec.convert(parsed, _CaseTrace).spans, 1):
        span_id, attributes = as_id(span.id) or str(position), span.attributes or {}
        kind = span.span_kind or span.kind or as_id(attributes.get("openinference.span.kind"))
        marks = rules.marker.mark(RawSpan("case", "case", span_id, attributes=attributes), kind)
        start = parse_time(span.start_time)
        spans.append(
            Span("case", "case", span_id, name=span.name, kind=kind, start=start, marks=marks)
        )
    if all(span.start is not None for span in spans):
        spans.sort(key=lambda span: span.start or 0)
    return spans
