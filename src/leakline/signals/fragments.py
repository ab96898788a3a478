"""`fragments`: pieces too small to judge alone add up to another principal's item."""

from collections.abc import Iterator

from leakline.model.facts import Read
from leakline.signals.crossings import hit_for
from leakline.signals.hit import Hit
from leakline.text.accounting import Account

_READ_ADVICE = (
    "check how {step} splits, pages or summarises rows: pieces lose their owner on the way"
)
_ROW_ADVICE = "check the job that splits text into rows: each piece must keep its owner"


def detect(account: Account) -> Iterator[Hit]:
    for crossing in account.crossings:
        if crossing.evidence.kind == "piece":
            advice = _READ_ADVICE if isinstance(crossing.fact, Read) else _ROW_ADVICE
            yield hit_for(crossing, "fragments", "{} in pieces", advice)
