"""`drift`: an identity changes inside a derived delegation chain.

Chains that spans declare are judged by the rule itself, in `detect.rule`.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.lookups.lookups import Lookups
from leakline.model.facts import IdKind
from leakline.model.findings import Drift, Hop, Place, RuleInfo
from leakline.signals.hit import Hit, place_of, place_of_span
from leakline.sources.traces.chains import Step, Tree

ADVICE = (
    "check where {step} gets its ids: a module-level variable, a reused agent object, or context "
    "lost on the way to another thread"
)
_PRINCIPAL_KINDS = {
    "user": ("user", "tenant"),
    "tenant": ("tenant",),
    "session": ("user", "tenant"),
}


class Shift(Struct, frozen=True, gc=False):
    """A change of id, which may need other traces to be judged."""

    kind: IdKind
    caller: str
    anonymous: bool
    drift: Drift
    place: Place


def shifts(tree: Tree) -> Iterator[Shift]:
    agents: dict[Step, str | None] = {}
    for change in tree.changes:
        chain, span = change.chain, change.step.span
        if span is chain.root or any(change.after == id_ for *_, id_ in chain.root.identity.stated):
            continue
        if change.before is None and change.kind != "user":
            continue
        agents = agents or _agents(tree)
        agent = agents[change.step] or span.name or None
        drift = Drift(
            change.attribute, chain.root.span_id, span.span_id, change.before, change.after, agent
        )
        place = place_of_span(span, chain.session_id)
        yield Shift(change.kind, chain.caller, chain.standing != "stated", drift, place)


def detect(
    found: Iterable[Shift],
    lookups: Lookups,
    directory: Directory,
    settings: Settings,
    rule: RuleInfo,
) -> Iterator[Hit]:
    for shift in found:
        value = shift.drift.observed or ""
        if shift.kind in ("session", "conversation"):
            yield from _session(shift, value, lookups, directory, settings.strict, rule)
        elif (
            shift.kind in _PRINCIPAL_KINDS[settings.boundary]
            and directory.apart(value, shift.caller)
            # Under another attribute than the caller's, it may be the caller in another scheme.
            and (shift.drift.expected is not None or lookups.certain(value, shift.caller))
        ):
            owner = value if shift.kind == settings.boundary else None
            yield _hit(shift, owner, f"as {value}", rule)


def synthetic_field(attribute: str) -> dict[str, str]:
    name = attribute.replace(".", "_")
    return {f"trace.invariant_{name}": f"invariant_violation:{attribute}_changed"}


def _session(
    shift: Shift, value: str, lookups: Lookups, directory: Directory, strict: bool, rule: RuleInfo
) -> Iterator[Hit]:
    first = lookups.first_use(value)
    caller = shift.caller
    if shift.anonymous and (own := lookups.first_use(caller)):
        caller = own.principal
    if first and directory.apart(first.principal, caller) and not directory.is_shared(value):
        path = (Hop("recorded", first.principal, place_of(first)),)
        yield _hit(shift, first.principal, f"in {first.principal}'s {shift.kind}", rule, path)
    elif not directory.is_service(caller):
        yield _hit(shift, None, f"in another {shift.kind}", rule, note=not strict)


def _hit(
    shift: Shift,
    owner: str | None,
    how: str,
    rule: RuleInfo,
    path: tuple[Hop, ...] = (),
    *,
    note: bool = False,
) -> Hit:
    drift = shift.drift
    return Hit(
        signal="drift",
        owner=owner,
        exposed_to=shift.caller,
        subject=f"drift in {drift.agent}",
        message=f"{drift.agent or 'a step'} ran {how} while serving {shift.caller}",
        advice=ADVICE,
        severity=rule.severity,
        confidence=rule.confidence,
        note=note,
        exposure=shift.place,
        path=path,
        rule=rule,
        drift=drift,
        fields=synthetic_field(drift.attribute),
    )


def _agents(tree: Tree) -> dict[Step, str | None]:
    """The agent at fault for each step: one that starts at or just below it, else the one above."""
    starting: dict[Step, str] = {}
    for step in reversed(tree.steps):
        if agent := step.span.agent or starting.get(step):
            starting[step] = agent
            if step.parent and not step.parent.span.agent:
                starting[step.parent] = agent
    agents: dict[Step, str | None] = {}
    for step in tree.steps:
        agents[step] = starting.get(step) or (agents[step.parent] if step.parent else None)
    return agents
