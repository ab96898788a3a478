"""What a trace says of each request in it: who asked, in what role, and where the answers went."""

import re
from collections.abc import Iterator

from msgspec import Struct

from leakline.model.access import TENANT, Readers
from leakline.model.facts import Delivery, Digest
from leakline.model.names import without_ids
from leakline.sources.traces.chains import Chain, Step, Tree

_SHARES = re.compile(r"share|invite|forward|mention|assign", re.IGNORECASE)
"""In a root span's name, says that the request is meant to reach someone else."""
_SCHEDULED = re.compile(r"heartbeat|cron|schedul|digest|remind|nightly|daily", re.IGNORECASE)
"""Says that a job made the request, so that nobody typed its input or asked for a message."""


class Requester(Struct, frozen=True, gc=False):
    """The fields of a `Read` that are the same throughout a chain."""

    roles: Readers = ()
    user: str | None = None


def requester(chain: Chain, tree: Tree) -> Requester:
    """Roles count only on spans that run as the caller, not on a look-up of someone else."""
    identity = chain.root.identity
    roles = [TENANT + identity.tenant] if identity.tenant else []
    user = identity.user
    for step in tree.steps:
        if step.chain is chain:
            user = user or step.identity.user
            if step.span.roles and step.identity.user in (None, user):
                roles += step.span.roles
    return Requester(tuple(dict.fromkeys(roles)), None if user == chain.caller else user)


def deliveries(tree: Tree, position: int) -> Iterator[Delivery]:
    """`position` is the number of spans before this trace, which stands in for missing times."""
    for index, step in enumerate(tree.steps, position):
        span, chain = step.span, step.chain
        if not span.recipients or chain is None or chain.standing != "stated":
            continue
        scheduled = bool(_SCHEDULED.search(chain.root.name))
        typed, above = ((), []) if scheduled else (_typed(chain, tree), [*_upwards(step)])
        by_model = any(each.span.kind == "TOOL" for each in above)
        route = without_ids(chain.root.name, (chain.caller, chain.session_id, *span.recipients))
        reply_to = next((each.span.reply_to for each in above if each.span.reply_to), None)
        for address in span.recipients:
            yield Delivery(
                span.source,
                chain.caller,
                address,
                route,
                index if span.start is None else span.start,
                span.trace_id,
                span.span_id,
                chain.session_id,
                reply_to,
                typed,
                chosen=by_model or bool(_SHARES.search(route)),
            )


def _upwards(step: Step | None) -> Iterator[Step]:
    while step:
        yield step
        step = step.parent


def _typed(chain: Chain, tree: Tree) -> tuple[Digest, ...]:
    """The first input of the chain, unless that is the message that is being sent."""
    for step in tree.steps:
        if step.chain is chain and not step.span.recipients:
            inputs = (each for each in step.span.passages if each.role in ("input", "user"))
            if texts := tuple(each.text for each in inputs if each.text):
                return texts
    return ()
