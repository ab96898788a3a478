"""`semantic`: a read or a row says in other words what another principal holds."""

from collections.abc import Iterator

from leakline.model.coverage import Gap
from leakline.model.facts import Read
from leakline.signals.crossings import hit_for
from leakline.signals.hit import Hit
from leakline.text.accounting import Account
from leakline.text.meaning import BUDGET, Meaning

_READ_ADVICE = (
    "check what {step} summarises or answers from: a summary, profile or semantic cache that "
    "draws on more than one user"
)
_ROW_ADVICE = "check the job that extracts, merges or summarises rows: it must keep to one owner"


def detect(account: Account) -> Iterator[Hit | Gap]:
    yield from _gaps(account.meaning) if account.meaning else ()
    for crossing in account.crossings:
        if crossing.evidence.kind == "rewording":
            advice = _READ_ADVICE if isinstance(crossing.fact, Read) else _ROW_ADVICE
            yield hit_for(crossing, "semantic", "a rewording of {}", advice)


def _gaps(meaning: Meaning) -> Iterator[Gap]:
    if meaning.lines > BUDGET:
        yield Gap(
            "semantic_budget",
            f"shared rare words with another principal's text, but only {BUDGET:,} at a time are "
            "compared by meaning",
            "judge a shorter period of reads or traces at a time",
            meaning.lines - BUDGET,
            "line",
        )
    if meaning.without_text:
        yield Gap(
            "semantic_no_text",
            "came from the state, which keeps no content, and could not be compared by meaning",
            "pass the store or the traces that hold them again",
            len(meaning.without_text),
            "text",
        )
