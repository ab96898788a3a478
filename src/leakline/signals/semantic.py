"""`semantic`: a read or a row says in other words what another principal holds."""

from collections.abc import Iterator

from leakline.model.facts import Read
from leakline.signals.crossings import hit_for
from leakline.signals.hit import Hit
from leakline.text.accounting import Account

_READ_ADVICE = (
    "check what {step} summarises or answers from: a summary, profile or semantic cache that "
    "draws on more than one user"
)
_ROW_ADVICE = "check the job that extracts, merges or summarises rows: it must keep to one owner"


def detect(account: Account) -> Iterator[Hit]:
    for crossing in account.crossings:
        if crossing.evidence.kind == "rewording":
            advice = _READ_ADVICE if isinstance(crossing.fact, Read) else _ROW_ADVICE
            yield hit_for(crossing, "semantic", "a rewording of {}", advice)
