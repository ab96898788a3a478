"""`content`: a read or a row repeats text or an identifier that another principal had first."""

from collections.abc import Iterable, Iterator, Mapping

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.model.coverage import Gap
from leakline.model.facts import Holding, Read
from leakline.signals.crossings import hit_for
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, Watch, held, noun_for, place_of, subject_of
from leakline.text.accounting import Account
from leakline.text.score import DOUBTS
from leakline.text.times import held_since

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
    yield from (Watch(place_of(fact), adds_up=True) for fact in account.with_pieces)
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


def exact_reads(
    reads: Iterable[Read], lookups: Lookups, directory: Directory
) -> dict[Read, Holding]:
    """The logged reads that give the id and the whole text of another's row, each with that row.

    They need no matching, which for a filter that exposes a whole store would take minutes.
    """
    found = {}
    for read in reads:
        if read.trace_id or not (read.item_id and read.text and read.principal):
            continue
        versions = lookups.items.versions.get(read.item_id, ())
        owner = versions[0].principal if versions else None
        if (
            owner
            and directory.apart(owner, read.principal, read.roles)
            and all((row.principal, row.text) == (owner, read.text) for row in versions)
            and not any(row.readers or directory.is_shared(row.scope) for row in versions)
            and lookups.certain(owner, read.principal)
        ):
            found[read] = min(versions, key=held_since)
    return found


def detect_exact(reads: Mapping[Read, Holding]) -> Iterator[Hit]:
    """`provenance` reports each of these reads too, and gives the evidence."""
    for read, row in reads.items():
        yield Hit(
            signal="content",
            owner=row.principal,
            exposed_to=read.principal,
            subject=subject_of(row),
            message=f"{read.principal} was served text from {row.principal}'s {noun_for(row)}",
            advice=_READ_ADVICE,
            confidence=0.99,
            exposure=place_of(read),
            path=(held(row),),
            served=True,
        )


def copies(account: Account) -> Copies:
    """By row, the holdings that it was surely copied from."""
    found: Copies = {}
    for crossing in account.crossings:
        is_copy = not crossing.doubt and crossing.evidence.kind != "piece"
        if is_copy and isinstance(crossing.fact, Holding):
            found.setdefault(crossing.fact, []).append(crossing.origin)
    return found
