"""`content`: a read or a row repeats text or an identifier that another principal had first."""

from collections.abc import Iterator

from leakline.model.coverage import Gap
from leakline.model.facts import Holding, Read
from leakline.signals.crossings import hit_for
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, Watch, place_of
from leakline.text.accounting import Account
from leakline.text.score import DOUBTS

_WHAT = {
    "item": "text from {}",
    "segment": "text from {}",
    "passage": "text from {}",
    "identifier": "an identifier from {}",
    "output": "{}",
}
_READ_ADVICE = (
    "check what fills {step}: a cache whose key lacks the user, a variable that requests share, "
    "or a search without the user's filter"
)
_ROW_ADVICE = "check the job that merges, copies or imports rows: it must keep to one owner"
_UNDATED_TWINS = Gap(
    "undated_twins",
    "repeated another principal's row, and without times neither can be called the copy",
    "map the column that holds each row's creation time",
    unit="row",
    incomplete=True,
)
_MAYBE_TYPED = Gap(
    "maybe_typed",
    "had another principal's text in the first input, which may have been typed or filled in",
    "record the user's own words as the root span's input",
    unit="trace",
    incomplete=True,
)


def detect(account: Account) -> Iterator[Hit | Watch | Gap]:
    yield from (Watch(place_of(fact)) for fact in account.suspects)
    for crossing in account.crossings:
        if what := _WHAT.get(crossing.evidence.kind):
            fact = crossing.fact
            yield hit_for(
                crossing, "content", what, _READ_ADVICE if isinstance(fact, Read) else _ROW_ADVICE
            )
            if crossing.doubt == DOUBTS["order"] and None in (fact.time, crossing.origin.time):
                yield _UNDATED_TWINS
            elif crossing.doubt == DOUBTS["typed"]:
                yield _MAYBE_TYPED


def copies(account: Account) -> Copies:
    """By row, the holdings that it was surely copied from."""
    found: Copies = {}
    for crossing in account.crossings:
        is_copy = not crossing.doubt and crossing.evidence.kind != "piece"
        if is_copy and isinstance(crossing.fact, Holding):
            found.setdefault(crossing.fact, []).append(crossing.origin)
    return found
