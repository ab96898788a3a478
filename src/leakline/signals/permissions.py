"""Which reads were allowed after all: by an access list, or because the reader is staff.

Both depend on the read, by its time and by the roles that its request stated. Signals that know
only an owner and a reader cannot tell, so their hits are checked here.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.model.access import UNREADABLE
from leakline.model.coverage import Gap
from leakline.model.facts import Holding, Read
from leakline.model.findings import Place
from leakline.signals import access_lists
from leakline.signals.access_lists import DOUBTS, Ruling
from leakline.signals.hit import Hit, subject_of
from leakline.signals.provenance import served_history

_Request: TypeAlias = tuple[str | None, str | None, str | None]
"""A reader, and a trace or else the source and id of a read."""

STAFF_READS = "staff_reads"
_TEXT_SIGNALS = ("content", "fragments", "semantic")
_UNREADABLE_ROWS = "unreadable_access_lists"


class Permissions:
    def __init__(self, reads: Sequence[Read], lookups: Lookups, directory: Directory) -> None:
        self._reads = reads
        self._lookups = lookups
        self._directory = directory

    @cached_property
    def rulings(self) -> dict[Read, Ruling]:
        """For each read to which an access list applies, what the list says."""
        named = (read for read in self._reads if read.item_id or read.named_readers)
        found = (access_lists.ruling(read, self._lookups, self._directory) for read in named)
        return {ruling.read: ruling for ruling in found if ruling}

    @property
    def unlisted_reads(self) -> Sequence[Read]:
        rulings = self.rulings
        return [read for read in self._reads if read not in rulings] if rulings else self._reads

    def excuses(self, hit: Hit) -> bool:
        """Whether a hit is of something allowed, or of something that only its list can judge."""
        if hit.signal in ("erased", "recipient"):
            return False
        request = _request(hit.exposed_to, hit.exposure)
        if request in self._staff_requests:
            return True
        if hit.signal == "provenance":
            return False
        # Chunks overlap, so a text may be matched with another item than the one that was served.
        items = hit.subject, f"item {hit.exposure.item_id}"
        return any((request, hit.owner, item) in self._listed_items for item in items) or (
            hit.signal in _TEXT_SIGNALS and self._was_listed(hit, request)
        )

    def _was_listed(self, hit: Hit, request: _Request) -> bool:
        """Whether the row that a text came from was open to the reader at the time."""
        origin = hit.path[0].place.item_id if hit.path else None
        if origin is None or (read := self._first_reads.get(request)) is None:
            return False
        by_id = Read(
            read.source, read.principal, read.time, origin, roles=read.roles, user=read.user
        )
        found = access_lists.ruling(by_id, self._lookups, self._directory)
        return (
            found is not None and found.item.principal == hit.owner and found.outcome == "allowed"
        )

    @cached_property
    def _first_reads(self) -> dict[_Request, Read]:
        return {_request(read.principal, read): read for read in reversed(self._reads)}

    def count(self, holdings: Sequence[Holding]) -> Counter[str]:
        """Staff members' reads of others' items, and what access lists left unjudged."""
        counts = Counter[str](
            each.outcome for each in self.rulings.values() if each.outcome in DOUBTS
        )
        counts[_UNREADABLE_ROWS] = sum(
            UNREADABLE in row.readers for row in holdings if row.readers and row.basis == "row"
        )
        counts[STAFF_READS] = sum(map(self._is_of_another, self._staff_reads))
        return +counts

    @cached_property
    def _staff_reads(self) -> list[Read]:
        directory = self._directory
        return [
            read
            for read in (self._reads if directory.has_staff else ())
            if read.principal and directory.is_staff(read.user or read.principal, read.roles)
        ]

    @cached_property
    def _staff_requests(self) -> set[_Request]:
        return {_request(read.principal, read) for read in self._staff_reads}

    @cached_property
    def _listed_items(self) -> set[tuple[_Request, str | None, str]]:
        return {
            (_request(read.principal, read), item.principal, subject_of(item))
            for read, ruling in self.rulings.items()
            if not ruling.is_leak
            for item in (ruling.item, ruling.listed)
        }

    def _is_of_another(self, read: Read) -> bool:
        history = served_history(read, self._lookups) if read.item_id else []
        owner = (history[-1].principal if history else None) or read.named_owner
        return owner not in (None, read.principal) and not self._directory.is_shared(owner)


def access_gaps(counts: Counter[str]) -> Iterator[Gap]:
    """The gaps among what `Permissions.count` counted."""
    if rows := counts[_UNREADABLE_ROWS]:
        message, remedy = "had an access list that cannot be parsed", DOUBTS["unreadable_list"][1]
        yield Gap(_UNREADABLE_ROWS, message, remedy, rows, "row", incomplete=True)
    for kind, (clause, remedy) in DOUBTS.items():
        if reads := counts[kind]:
            error = kind == "unreadable_list"
            message = f"served an item {clause}"
            yield Gap(kind, message, remedy, reads, "read", error=error, incomplete=True)


def _request(reader: str | None, at: Read | Place) -> _Request:
    return (reader, at.trace_id, None) if at.trace_id else (reader, at.source, at.read_id)
