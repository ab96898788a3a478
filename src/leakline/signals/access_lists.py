"""`provenance` by access list: an item was served to someone whom its list leaves out.

The list that counts is the store's, as it stood at the time of the read. A chunk without one takes
its document's. The retriever's own copy counts only where no store says whose the item is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.lookups.labels import rows_among
from leakline.lookups.lookups import Lookups
from leakline.lookups.tables import Table
from leakline.model import access
from leakline.model.access import Readers
from leakline.model.facts import Facts, Holding, Read
from leakline.model.findings import Hop
from leakline.signals.hit import Hit, evidence, held, place_of, subject_of
from leakline.signals.provenance import as_record, served_history
from leakline.text.times import listed_since

Doubt: TypeAlias = Literal["unreadable_list", "unknown_members", "list_changed", "unlike_ids"]
Outcome: TypeAlias = Literal["allowed", "barred", "revoked"] | Doubt

DOUBTS: dict[Doubt, tuple[str, str]] = {
    "unreadable_list": (
        "whose access list cannot be parsed",
        "write the list as an array of ids, or turn lists off with store.columns.readers = ''",
    ),
    "unknown_members": (
        "whose access list names a group or role of unknown members",
        "give the members under identity.access_groups, or set user.roles on the root span",
    ),
    "list_changed": (
        "whose access list may have been different at the time",
        "audit the store regularly with --state, so that earlier lists are known",
    ),
    "unlike_ids": (
        "whose access list holds another kind of id than the reader's",
        "map the ids in access lists to those of callers under identity.aliases",
    ),
}
"""Why a read could not be judged, and the remedy."""

_ID_SHAPES = re.compile(r"(.+@.+)|([0-9a-fA-F-]{32,36})|(\d+)|(.*)", re.DOTALL)
_OTHER_SHAPE = 4


def _listed_chunks(facts: Facts) -> Iterator[tuple[str, Holding]]:
    return ((row.document, row) for row in facts.holdings if row.document and row.readers)


def _unlisted_chunks(facts: Facts) -> Iterator[tuple[str, Holding]]:
    rows = rows_among(facts.holdings)
    return ((row.document, row) for row in rows if row.document and not row.readers)


def _newest(chunks: Sequence[Holding]) -> list[Holding]:
    return [max(chunks, key=lambda row: (listed_since(row), row.item_id, row.source, row.readers))]


LISTED_CHUNKS = Table("listed_chunks", Holding, _listed_chunks, _unlisted_chunks, _newest)
"""By document id, the chunk of it whose access list is the newest."""


class Ruling(Struct, frozen=True):
    """What an access list says of one read."""

    read: Read
    item: Holding
    listed: Holding
    """What gave the list: a version of the item, or its document, or another chunk of that."""
    outcome: Outcome

    @property
    def is_leak(self) -> bool:
        return self.outcome in ("barred", "revoked")


def ruling(read: Read, lookups: Lookups, directory: Directory) -> Ruling | None:
    """None where no list applies, which leaves the item to its owner alone."""
    if read.principal is None or not (read.named_readers or _may_have_list(read, lookups)):
        return None
    history = served_history(read, lookups)
    item = history[-1] if history else as_record(read)
    versions = history if _has_list(history) else _parent(item, lookups)
    if not versions and read.named_readers and not (history and item.principal):
        item = structs.replace(item, principal=read.named_owner)
        versions = [as_record(read)]
    if not versions:
        return None
    return Ruling(read, item, *_judge(read, item, versions, lookups, directory))


def detect(rulings: Iterable[Ruling], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    return (_hit(found, lookups, directory) for found in rulings if found.outcome != "allowed")


def lost_lists(rows: Iterable[Holding], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    """Chunks that have no list although, in the same store, their document has.

    Nobody is named, since nothing has crossed until one of them is served.
    """
    for row in rows:
        if row.readers or row.deleted or directory.is_shared(row.scope):
            continue
        # An owned row that was derived from another may be a summary, and private to its owner.
        parents = _parent(row, lookups) if row.document or not row.principal else ()
        if not parents or (parent := parents[-1]).source != row.source:
            continue
        history = lookups.items.named(row.item_id).owned.get(row.principal, [[row]])[-1]
        if parent.readers and access.EVERYONE not in parent.readers and not history[-1].readers:
            document = row.document or parent.item_id
            yield Hit(
                signal="relabel",
                owner=None,
                exposed_to=None,
                subject=f"list of document {document}",
                message=f"a chunk of document {document} has lost the document's access list",
                advice="copy the document's access list to every chunk when it is split or updated",
                severity="medium",
                confidence=0.9,
                exposure=place_of(row),
                path=(held(parent), Hop("copied", row.principal, place_of(row))),
            )


def _may_have_list(read: Read, lookups: Lookups) -> bool:
    versions = lookups.items.versions.get(read.item_id or "", ())
    return any(row.readers or row.document or row.derived_from for row in versions)


def _has_list(history: Sequence[Holding]) -> bool:
    return any(version.readers for version in history)


def _parent(chunk: Holding, lookups: Lookups) -> Sequence[Holding]:
    """The versions of a chunk's document, or else another chunk of it, if that has a list."""
    sole_source = chunk.derived_from[0] if len(chunk.derived_from) == 1 else None
    if (document := chunk.document or sole_source) is None:
        return ()
    siblings = lookups.table(LISTED_CHUNKS).get(document, ())
    for history in (*lookups.items.named(document).histories, siblings):
        if _has_list(history) and chunk.principal in (None, history[-1].principal):
            return history
    return ()


def _judge(
    read: Read, item: Holding, versions: Sequence[Holding], lookups: Lookups, directory: Directory
) -> tuple[Holding, Outcome]:
    """The version whose list stood at the time of the read, and what it says."""
    user, time = read.user or read.principal or "", read.asked or read.time
    by_list = groupby(sorted(versions, key=listed_since), attrgetter("readers"))
    changes = [next(run) for _, run in by_list]
    past = [row for row in changes if time is None or listed_since(row) <= time] or changes[:1]
    standing = past[-1]

    def admits(version: Holding) -> bool:
        return _admission(version, read, directory) == "yes"

    if admits(standing) or _is_exempt(
        read, item.principal or standing.principal, item.scope, directory
    ):
        return standing, "allowed"
    # A row's time of change says when a list was there at the latest, not when it came.
    if any(map(admits, changes if time is None else changes[len(past) :][:1])):
        return standing, "list_changed"
    if time is not None and _changed_after(standing, time):
        if not read.named_readers:
            return standing, "list_changed"
        if admits(as_record(read)):
            return standing, "allowed"
    if doubt := _doubt(standing, user, read, lookups, directory):
        return standing, doubt
    was_listed = any(map(admits, past)) or (read.named_readers and admits(as_record(read)))
    return standing, "revoked" if was_listed else "barred"


def _changed_after(version: Holding, time: int) -> bool:
    changed = version.readers_since
    return changed is not None and changed > time and changed != version.time


def _admission(version: Holding, read: Read, directory: Directory) -> str:
    """A version whose list was emptied or removed is its owner's alone."""
    reader = read.principal or ""
    if version.readers:
        return directory.admits(version.readers, read.user or reader, read.roles)
    if version.principal is None:
        return "yes" if version.readers is None else "no"
    return "no" if directory.apart(version.principal, reader, read.roles) else "yes"


def _is_exempt(read: Read, owner: str | None, scope: str | None, directory: Directory) -> bool:
    reader = read.principal or ""
    return (
        # Under another boundary the owner is on the list, and one without a user id may be them.
        (owner == reader and read.user is None)
        or directory.is_shared(scope)
        or directory.is_service(reader)
        or directory.is_staff(read.user or reader, read.roles)
    )


def _doubt(
    listed: Holding, user: str, read: Read, lookups: Lookups, directory: Directory
) -> Doubt | None:
    readers = listed.readers or ()
    if access.UNREADABLE in readers:
        return "unreadable_list"
    if _admission(listed, read, directory) == "unknown":
        return "unknown_members"
    if lookups.standing(read.principal or "") == "session":
        return "unlike_ids"
    # Bare words, none of which is a known user, may well be groups.
    words = [name for name in access.named(readers, access.NAME) if _shape(name) == _OTHER_SHAPE]
    users = {listed.principal, *access.named(readers, access.OWNER)}
    if words and not access.named(read.roles, access.GROUP, access.ROLE):
        known = (
            name in users or lookups.standing(name) or directory.members(name) for name in words
        )
        if not any(known):
            return "unknown_members"
    names = [directory.principal(name) or name for name in _users(readers)]
    return "unlike_ids" if names and _shape(user) not in map(_shape, names) else None


def _users(readers: Readers) -> list[str]:
    """The entries that are surely users: those that say so, and addresses and numbers."""
    bare = (name for name in access.named(readers, access.NAME) if _shape(name) != _OTHER_SHAPE)
    return [*access.named(readers, access.USER), *bare]


def _shape(name: str) -> int | None:
    """Which of an email address, a UUID, a number and anything else an id looks like."""
    match = _ID_SHAPES.fullmatch(name)
    return match.lastindex if match else None


def _hit(found: Ruling, lookups: Lookups, directory: Directory) -> Hit:
    read, item, listed = found.read, found.item, found.listed
    owner, reader = item.principal or listed.principal, read.principal
    if read.user and owner in (None, reader):  # within one tenant, which only users' names can tell
        users = access.named(listed.readers or (), access.OWNER)
        owner, reader = directory.principal(users[0]) if users else owner, read.user
    what = f"{owner}'s document" if owner else "a document"
    if listed.item_id != item.item_id:
        what = f"a chunk of {what}"
    advice = "check that {step} filters by the access list, and not only by tenant or owner"
    if found.outcome == "barred":
        why = ", whose access list leaves them out"
    elif found.outcome == "revoked":
        why = " after their access was revoked"
        advice = "check that a change of access reaches the index and the caches behind {step}"
    elif found.outcome != "allowed":
        why, advice = f", {DOUBTS[found.outcome][0]}", DOUBTS[found.outcome][1]
    return Hit(
        signal="provenance",
        owner=owner,
        exposed_to=reader,
        subject=subject_of(item),
        message=f"{reader} was served {what}{why}",
        advice=advice,
        confidence=0.99 if found.is_leak else 0.4,
        note=not found.is_leak,
        exposure=place_of(read),
        path=(held(item),),
        served=True,
        evidence=evidence(lookups.text(read.text), lookups.text(item.text)),
    )
