"""`provenance`: a served item's owner is not the reader."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.model.facts import Holding, Read
from leakline.signals.hit import Hit, evidence, held, noun_for, place_of, subject_of

ADVICE = "check the namespace or filter that {step} passes to the store, and any cache key"
_MOST_NAMESAKES = 8
_UNKNOWN_OWNER = (
    "if the two ids are one person, add an alias; if not, include the owner's traffic or the store"
)


def detect(reads: Iterable[Read], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    for read in reads:
        if read.item_id is None and read.named_owner in (None, read.principal):
            continue
        if read.principal is None:
            continue
        item = _foreign_item(read, lookups)
        if item is None or item.principal is None or directory.is_shared(item.scope):
            continue
        owner, reader = item.principal, read.principal
        if not directory.apart(owner, reader, read.roles):
            continue
        certain = lookups.certain(owner, reader)
        noun = "document" if item.basis == "record" and item.item_id else noun_for(item)
        yield Hit(
            signal="provenance",
            owner=owner,
            exposed_to=reader,
            subject=subject_of(item),
            message=f"{reader} was served {owner}'s {noun}",
            advice=ADVICE if certain else _UNKNOWN_OWNER,
            confidence=0.99 if certain else 0.4,
            note=not certain,
            exposure=place_of(read),
            path=(held(item),),
            served=True,
            evidence=evidence(lookups.text(read.text), lookups.text(item.text)),
        )


def served_history(read: Read, lookups: Lookups) -> list[Holding]:
    """The history of the stored item that a read names, or nothing if it is unknown."""
    # A document in a trace may be from some other index, and have the same id as a row.
    if not read.trace_id and len(versions := lookups.items.versions.get(read.item_id, ())) < 2:
        return [*versions]
    items = lookups.items.named(read.item_id)
    if not read.trace_id and len(items.histories) == 1:
        return items.histories[0]
    if items.is_ambiguous(read):
        return []
    same_text = [items.by_text[read.text]] if read.text and read.text in items.by_text else []
    others = items.histories[-_MOST_NAMESAKES:]
    likeliest = chain(items.owned.get(read.principal, ()), same_text, reversed(others))
    return next((item for item in likeliest if may_be(read, item, lookups)), [])


def _foreign_item(read: Read, lookups: Lookups) -> Holding | None:
    """The served item as the store has it, or else as the read describes it."""
    history = served_history(read, lookups)
    if any(version.principal == read.principal for version in history):
        return None  # if it was someone else's first, that is for `flow` to say
    if history and history[-1].principal:
        return served_version(read, history)
    return as_record(read)


def served_version(read: Read, history: list[Holding]) -> Holding:
    """The item's latest version under the owner that it had when it was read.

    A change of owner counts only if the read surely came after it, or has a text that only the new
    owner's versions have. A reader who once owned the item is always judged by its latest version.
    """
    if len(history) == 1:
        return history[0]
    owners = {version.principal for version in history}
    if read.principal in owners or not history[-1].principal:
        return history[-1]
    owned = [version for version in history if version.principal]
    versions = [version for version in owned if read.text and version.text == read.text] or owned
    for before, after in pairwise(versions):
        if before.principal != after.principal and (read.time or 0) < _changed_by(before, after):
            return before
    return versions[-1]


def _changed_by(before: Holding, after: Holding) -> int:
    """A time by which one version had replaced the other: that of its update, if it has one."""
    times = (before.readers_since, after.readers_since), (before.time, after.time)
    return next((new for old, new in times if new and new != old), after.seen or 0)


def as_record(read: Read) -> Holding:
    """The served item as it describes itself."""
    return Holding(
        read.source,
        read.named_owner,
        "record",
        read.time,
        read.item_id,
        read.text,
        scope=read.named_scope,
        trace_id=read.trace_id,
        span_id=read.span_id,
        readers=read.named_readers,
    )


def may_be(read: Read, history: list[Holding], lookups: Lookups) -> bool:
    """Whether a read that gives this item's id is of this item, and not of another with the id."""
    served, stored = lookups.text(read.text), lookups.text(history[-1].text)
    if served is None or stored is None:
        return read.named_owner in (None, *(version.principal for version in history))
    from leakline.text.segments import terms_of  # a run without content needs no NumPy

    ours, theirs = terms_of(served), terms_of(stored)
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))
