"""`erased`: an item, its text or a row made from it was served after the item was deleted."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct, structs

from leakline.lookups.lookups import Lookups
from leakline.lookups.tables import Table
from leakline.model.facts import Facts, Holding, Read, Text
from leakline.model.findings import Hop
from leakline.model.time import SECOND, to_datetime
from leakline.signals.hit import Hit, Watch, evidence, held, place_of, subject_of
from leakline.signals.provenance import may_be, served_history

_DAY = 86_400 * SECOND
_SAME_JOB = 60 * SECOND
"""A job that merges rows deletes them within this time of writing the merged row."""
_UNIQUE_ID = 20
"""Characters from which an id, such as a UUID, means the same item in any store."""
_SHORTEST_TEXT = 12
"""A shorter text, such as "Thank you", is not recognised without its id."""
_SHORTEST_PHRASE = 24
"""A shorter text, such as "Is vegetarian", is recognised only as a line or a sentence."""
_CONVERSATION = ("typed", "history", "past_output")
"""Every prompt repeats these slots, and deleting a memory does not delete the conversation."""
_MOST_PER_KEY = 8
_MOST_PER_OWNER = 128
"""An owner's latest deletions, whose text is looked for in all that the owner is shown."""


class _Copy(Struct, frozen=True, array_like=True, gc=False):
    """That a principal typed or stored a text. State format 2 kept these instead of holdings."""

    time: int
    item_id: str | None
    session_id: str | None
    principal: str | None
    trace_id: str | None


def _deleted(facts: Facts) -> Iterator[Holding]:
    return (row for row in facts.holdings if row.deleted)


def _returned(facts: Facts) -> Iterator[tuple[Hashable, Holding]]:
    events = (row for row in facts.holdings if row.basis == "deletion" and not row.deleted)
    return (((row.source, row.item_id), row) for row in events)


def _time(row: Holding) -> int:
    return row.time or 0


def _latest(deletions: Sequence[Holding], most: int = _MOST_PER_KEY) -> list[Holding]:
    return sorted(deletions, key=lambda row: (_deleted_by(row) or 0, repr(row)))[-most:]


def _copies(facts: Facts) -> Iterator[tuple[Hashable, Holding]]:
    return (
        (("" if row.principal is None or row.scope == "public" else row.principal, row.text), row)
        for row in facts.holdings
        if row.text and not row.deleted and row.basis in ("row", "write", "typed")
    )


BY_ID = Table(
    "deletions_by_id",
    Holding,
    lambda facts: ((row.item_id, row) for row in _deleted(facts) if row.item_id),
    lambda facts: ((read.item_id, read) for read in facts.reads if read.item_id),
    _latest,
)
BY_TEXT = Table(
    "deletions_by_text",
    Holding,
    lambda facts: ((row.text, row) for row in _deleted(facts) if row.text),
    lambda facts: ((read.text, read) for read in facts.reads if read.text and _is_fetched(read)),
    _latest,
)
BY_OWNER = Table(
    "deletions_by_owner",
    Holding,
    lambda facts: ((row.principal, row) for row in _deleted(facts) if row.principal and row.text),
    lambda facts: ((read.principal, read) for read in facts.reads if read.principal),
    lambda deletions: _latest(deletions, _MOST_PER_OWNER),
)
COPIES = Table(
    "text_holdings",
    Holding,
    _copies,
    keep=lambda copies: sorted(copies, key=lambda copy: (_time(copy), repr(copy)))[-_MOST_PER_KEY:],
)
"""By principal and text. Rows that may be anyone's to read are under the empty name."""
_FORMAT_2_COPIES = Table("text_copies", _Copy, lambda _: ())
RETURNS = Table(
    "returned_items", Holding, _returned, keep=lambda returns: [max(returns, key=_time)]
)
"""By source and id, when an item that had gone from its store was last found there again."""
TABLES = (BY_ID, BY_TEXT, BY_OWNER, COPIES, _FORMAT_2_COPIES, RETURNS)


def detect(reads: Sequence[Read], lookups: Lookups, grace_seconds: float) -> Iterator[Hit | Watch]:
    if all(map(lookups.is_empty, (BY_ID, BY_TEXT, BY_OWNER))):
        return
    deletions = _Deletions(reads, lookups, round(grace_seconds * SECOND))
    for read in filter(deletions.may_concern, reads):
        for hit in deletions.hits(read, read.principal) if read.principal else ():
            yield hit
            yield Watch(hit.exposure)  # a copy of the text, or the item's return, may clear it


def repeats(whole: Text, part: Text, *, as_segment: bool = False) -> bool:
    """Whether `whole` has the words of `part`: anywhere, or if they are few, as a segment."""
    from leakline.text.segments import Columns, contains  # a run without content needs no NumPy

    if part.length < _SHORTEST_TEXT or not contains(whole, part):
        return False
    if part.length >= _SHORTEST_PHRASE and not as_segment:
        return True
    keys = Columns([part]).segments.keys  # the first is that of the whole text
    return len(keys) > 0 and keys[0] in Columns([whole]).segments.keys


class _Deletions:
    def __init__(self, reads: Sequence[Read], lookups: Lookups, grace: int) -> None:
        self._reads = reads
        self._lookups = lookups
        self._grace = grace
        self._by_id = lookups.table(BY_ID)
        self._by_text = lookups.table(BY_TEXT)
        self._by_owner = lookups.table(BY_OWNER)

    @cached_property
    def _by_trace(self) -> dict[str | None, list[Read]]:
        traces = defaultdict[str | None, list[Read]](list)
        for read in self._reads:
            traces[read.trace_id].append(read)
        return traces

    def may_concern(self, read: Read) -> bool:
        """A quick test, which most reads fail."""
        return bool(
            read.item_id or self._by_owner.get(read.principal) or self._by_text.get(read.text)
        )

    def hits(self, read: Read, reader: str) -> Iterator[Hit]:
        if read.item_id and (named := self._by_id.get(read.item_id)):
            history = served_history(read, self._lookups)
            if about := [row for row in named if self._is_about(read, row, history)]:
                yield from self._judge(read, about, "{item} after it was deleted")
                return
        for deletions in self._sources_deleted(read):
            yield from self._judge(read, deletions, "a row made from {item}, which was deleted")
        for deletions in self._texts_deleted(read, reader):
            yield from self._judge(read, deletions, "the text of {item} after it was deleted")

    def _with_text(self, read: Read) -> Read:
        """A log may give only the id of what was served, such as a summary."""
        history = served_history(read, self._lookups) if read.item_id and not read.text else []
        return structs.replace(read, text=history[-1].text) if history else read

    def _is_about(self, read: Read, deletion: Holding, history: list[Holding]) -> bool:
        """Whether a deletion under the id that a read gives is of the item that was read."""
        if deletion in history:
            return True
        owners = {version.principal for version in history}
        if history and deletion.principal not in (None, *owners):
            return False
        same_store = deletion.source in (read.source, *(version.source for version in history))
        same_text = read.text is not None and read.text == deletion.text
        return (same_store or same_text or len(deletion.item_id or "") >= _UNIQUE_ID) and may_be(
            read, history or [deletion], self._lookups
        )

    def _sources_deleted(self, read: Read) -> Iterator[list[Holding]]:
        """For each deleted row that the served row is a chunk of or was made from."""
        versions = self._lookups.items.versions.get(read.item_id, ()) if read.item_id else ()
        if not any(row.derived_from or row.document for row in versions):
            return
        for row in served_history(read, self._lookups)[-1:]:
            sources = [
                [each for each in self._by_id.get(source, ()) if _may_be_source(each, row)]
                for source in (*row.derived_from, *filter(None, [row.document]))
            ]
            # A row that replaces all those that it was merged from is no remnant of them.
            if not all(any(_is_replaced(each, row) for each in found) for found in sources):
                yield from filter(None, sources)

    def _texts_deleted(self, read: Read, reader: str) -> Iterator[list[Holding]]:
        """For each deleted item whose text was served, unless the reader has it by right."""
        candidates = self._by_owner.get(reader, ())
        if read.text and _is_fetched(read):
            candidates += self._by_text.get(read.text, ())
        if not candidates or read.slot in _CONVERSATION:
            return
        read = self._with_text(read)
        items = defaultdict[tuple[str, str | None], list[Holding]](list)
        for deletion in candidates:
            if self._repeats(read, deletion) and not (
                self._came_from_elsewhere(read, deletion) or self._is_held(read, reader, deletion)
            ):
                items[deletion.source, deletion.item_id].append(deletion)
        yield from items.values()

    def _repeats(self, read: Read, deletion: Holding) -> bool:
        whole, part = self._lookups.text(read.text), self._lookups.text(deletion.text)
        may_be_public = read.slot == "document" and not read.named_owner
        return bool(whole and part and repeats(whole, part, as_segment=may_be_public))

    def _came_from_elsewhere(self, read: Read, deletion: Holding) -> bool:
        """Whether the request has the text from its conversation, or from an item judged itself."""
        return not _is_fetched(read) and any(
            (other.slot in _CONVERSATION or _is_fetched(other)) and self._repeats(other, deletion)
            for other in self._by_trace[read.trace_id]
        )

    def _is_held(self, read: Read, reader: str, deletion: Holding) -> bool:
        """Whether the text was given again, is in this conversation, or is in a row that stays."""
        served = served_history(read, self._lookups)[-1:] if read.item_id else []
        for row in served:
            if row.text == deletion.text or _is_replaced(deletion, row) or _is_later(row, deletion):
                return True
        for copy in (*self._copies(reader, deletion), *self._copies("", deletion)):
            if copy.item_id is None:
                in_this_chat = copy.session_id is not None and copy.session_id == read.session_id
                typed_again = (_deleted_by(deletion) or 0) < copy.time <= (read.time or copy.time)
                if typed_again or (in_this_chat and not _is_fetched(read)):
                    return True
            elif not self._by_id.get(copy.item_id) and copy.item_id != deletion.item_id:
                return True
        return False

    def _copies(self, owner: str, deletion: Holding) -> Iterator[_Copy]:
        key = owner, deletion.text
        yield from self._lookups.table(_FORMAT_2_COPIES).get(key, ())
        for row in self._lookups.table(COPIES).get(key, ()):
            item_id = None if row.basis == "typed" else row.item_id
            yield _Copy(_time(row), item_id, row.session_id, row.principal, row.trace_id)

    def _judge(self, read: Read, deletions: list[Holding], what: str) -> Iterator[Hit]:
        time = read.asked or read.time
        standing = [row for row in deletions if not self._is_undone(row, time)]
        for deletion in sorted(standing, key=lambda row: (_deleted_by(row) or 2**63, repr(row))):
            since = _deleted_by(deletion)
            # A probe is sent after the store was read, so it is later than any deletion in it.
            probed = (read.read_id or "").startswith("probe-") and since is None
            if probed or (time is not None and since is not None and time > since + self._grace):
                yield self._hit(read, deletion, what, sure=True)
                return
        if undated := [row for row in standing if time is None or row.deleted_at is None]:
            yield self._hit(read, undated[0], "{item}, which is now deleted", sure=False)

    def _is_undone(self, deletion: Holding, time: int | None) -> bool:
        """Whether the item was written again before `time`, or has reappeared in its store."""
        returns = self._lookups.table(RETURNS).get((deletion.source, deletion.item_id), ())
        if any(_time(row) > _time(deletion) for row in returns):
            return True
        for row in self._lookups.items.versions.get(deletion.item_id or "", ()):
            if row.deleted or deletion.principal not in (None, row.principal):
                continue
            if _is_later(row, deletion) and (time is None or (row.time or 0) <= time):
                return True
            same_store = row.basis == deletion.basis and row.source == deletion.source
            if same_store and deletion.seen and (row.seen or 2**63) > deletion.seen:
                return True
        return False

    def _hit(self, read: Read, deletion: Holding, what: str, *, sure: bool) -> Hit:
        versions = self._lookups.items.versions.get(deletion.item_id or "", ())
        stored = [row for row in versions if deletion.principal in (None, row.principal)]
        item = min(
            stored, key=lambda row: (not row.principal, row.deleted, repr(row)), default=deletion
        )
        owner, text_of = item.principal, self._lookups.text
        whose = "their own" if owner == read.principal else f"{owner}'s" if owner else "a"
        when = to_datetime(deletion.deleted_at)
        deleted = Hop("deleted", owner, structs.replace(place_of(deletion), time=when))
        return Hit(
            signal="erased",
            owner=owner,
            exposed_to=read.principal,
            subject=subject_of(deletion),
            message=f"{read.principal} was served {what.format(item=f'{whose} memory')}",
            advice=(
                "check that a deletion reaches every cache, index and summary behind {step}"
                if sure
                else "record when rows are deleted, in deleted_at, and when reads are served"
            ),
            confidence=0.95 if sure else 0.4,
            note=not sure,
            exposure=place_of(read),
            path=(held(item), deleted) if stored else (deleted,),
            served=True,
            evidence=evidence(text_of(read.text), text_of(item.text)),
        )


def _is_fetched(read: Read) -> bool:
    """Whether it is an item that a store returned, as against a prompt or an answer."""
    return bool(read.item_id or read.read_id)


def _deleted_by(deletion: Holding) -> int | None:
    """The latest time at which it may have been deleted: a whole second or day runs to its end."""
    time = deletion.deleted_at
    if time is None:
        return deletion.seen
    return time + next((unit for unit in (_DAY, SECOND) if time % unit == 0), 0)


def _is_later(row: Holding, deletion: Holding) -> bool:
    return deletion.deleted_at is not None and _time(row) > deletion.deleted_at


def _is_replaced(deletion: Holding, by: Holding) -> bool:
    if by.time is None or deletion.deleted_at is None or by.time == deletion.time:
        return False
    return not by.document and abs(deletion.deleted_at - by.time) <= _SAME_JOB


def _may_be_source(deletion: Holding, made: Holding) -> bool:
    """Where each user's rows are numbered from 1, a row that names an id means its owner's."""
    same_owner = (
        None in (deletion.principal, made.principal) or deletion.principal == made.principal
    )
    return same_owner or len(deletion.item_id or "") >= _UNIQUE_ID
