"""`rule`: a loaded ATR trace rule fired. The drift rule, on a declared chain, counts as `drift`."""

from collections.abc import Iterator

from leakline.config.directory import Directory
from leakline.model.findings import Drift
from leakline.rules.loading import DRIFT_RULE
from leakline.rules.ruleset import Violation
from leakline.signals.drift import ADVICE
from leakline.signals.hit import Hit, place_of_span
from leakline.sources.traces.chains import Tree


def detect(violations: list[Violation], tree: Tree, directory: Directory) -> Iterator[Hit]:
    chains = {step.span.span_id: step.chain for step in tree.steps}
    for violation in violations:
        span, rule = violation.span, violation.rule
        top = chains[(violation.first or span).span_id]
        caller = top.caller if top else None
        drift, owner = _drift(violation), None
        if rule.id == DRIFT_RULE and span.identity.user != caller:
            owner = span.identity.user
        if rule.id == DRIFT_RULE and owner and caller and not directory.apart(owner, caller):
            continue
        yield Hit(
            signal="drift" if rule.id == DRIFT_RULE else "rule",
            owner=owner,
            exposed_to=caller,
            subject=f"{rule.id} at {span.agent or span.tool or span.name}",
            message=violation.message,
            advice=ADVICE if rule.id == DRIFT_RULE else f"see rule {rule.id}: {rule.title}",
            severity=rule.severity,
            confidence=rule.confidence,
            exposure=place_of_span(span, top.session_id if top else None),
            rule=rule,
            drift=drift,
            fields=violation.fields,
        )


def _drift(violation: Violation) -> Drift | None:
    if violation.attribute is None or violation.root is None:
        return None
    span = violation.span
    return Drift(
        violation.attribute,
        violation.root.span_id,
        span.span_id,
        violation.expected,
        violation.observed,
        span.agent or span.tool or span.name or None,
    )
