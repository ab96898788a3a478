"""The log of facts. A batch is one sealed row, and carries every fingerprint that it refers to."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeAlias

from msgspec import Struct, structs

from leakline.config.settings import Boundary
from leakline.model.coverage import Gap, Probing
from leakline.model.facts import Digest, Facts, Fault, Holding, Read, SessionUse, Span, Text
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.records import Records

Entry: TypeAlias = Span | Holding | Read | SessionUse | Fault | Gap | Probing

_LARGEST_BATCH = 2000
"""Facts are evicted a batch at a time, so this is how exact the limit on them is."""
_BOUNDARY = Records("boundary", str)


class Batch(Struct, frozen=True):
    id: int
    stored: int
    facts: Facts


def entries(facts: Facts) -> list[Entry]:
    return [
        *facts.spans,
        *facts.holdings,
        *facts.reads,
        *facts.sessions,
        *facts.faults,
        *facts.gaps,
        *facts.probes,
    ]


def gathered(found: Iterable[Entry], texts: Mapping[Digest, Text]) -> Facts:
    """These entries as `Facts`, with those of `texts` that they refer to."""
    facts = Facts()
    lists: dict[type, list[Any]] = {
        Span: facts.spans,
        Holding: facts.holdings,
        Read: facts.reads,
        SessionUse: facts.sessions,
        Fault: facts.faults,
        Gap: facts.gaps,
        Probing: facts.probes,
    }
    for entry in found:
        lists[type(entry)].append(entry)
    digests = {passage.text for span in facts.spans for passage in span.passages}
    digests.update((row.text for row in facts.holdings), (read.text for read in facts.reads))
    facts.texts = {digest: texts[digest] for digest in digests if digest and digest in texts}
    return facts


def is_traffic(entry: Entry) -> bool:
    """Whether it happened once. The rest is how a store stands, and is seen again and again."""
    if isinstance(entry, Holding):
        return entry.basis != "row"
    if isinstance(entry, SessionUse):
        return entry.trace_id is not None
    return not isinstance(entry, Fault)


def append(
    database: Database, new: Iterable[Entry], texts: Mapping[Digest, Text], stored: int
) -> list[Batch]:
    traffic: list[Entry] = []
    standing: list[Entry] = []
    for entry in new:
        (traffic if is_traffic(entry) else standing).append(entry)
    batches = []
    for group in (standing, traffic):
        remaining = iter(group)
        while part := list(islice(remaining, _LARGEST_BATCH)):
            facts = gathered(part, texts)
            database.execute(
                "INSERT INTO batches (stored, size, traffic, body) VALUES (?, ?, ?, ?)",
                stored,
                len(part),
                group is traffic,
                database.seal.close(_without_content(facts)),
            )
            number = database.number("SELECT last_insert_rowid()")
            batches.append(Batch(number, stored, facts))
    if traffic:
        database.count("traffic", len(traffic))
    return batches


def read(database: Database, after: int = 0) -> Iterator[Batch]:
    """Call it inside a transaction."""
    for (number,) in database.execute("SELECT id FROM batches WHERE id > ? ORDER BY id", after):
        [(stored, body)] = database.execute("SELECT stored, body FROM batches WHERE id = ?", number)
        yield Batch(number, stored, database.seal.open(body, Facts))


def ids(database: Database) -> set[int]:
    return {number for (number,) in database.execute("SELECT id FROM batches")}


def delete(database: Database, number: int) -> bool:
    """Whether it was still there. The counter tells every mirror to look for what is missing."""
    found = database.execute("SELECT size * traffic FROM batches WHERE id = ?", number)
    if found:
        database.execute("DELETE FROM batches WHERE id = ?", number)
        database.count("traffic", -found[0][0])
        database.count("deletions")
    return bool(found)


def boundary_of(database: Database) -> str | None:
    return _BOUNDARY.get(database, "")


def keep_to(database: Database, boundary: Boundary) -> None:
    """Facts name principals, so a log of users cannot be continued with tenants."""
    kept = boundary_of(database)
    if kept is None:
        with database.writing():
            kept = boundary_of(database) or boundary
            _BOUNDARY.put(database, "", kept, expires=False)
    if kept != boundary:
        raise StateError(
            f"{database.name}: was kept with --boundary {kept}; "
            f"use another directory for --boundary {boundary}"
        )


def _without_content(facts: Facts) -> Facts:
    texts = {digest: structs.replace(text, plain="") for digest, text in facts.texts.items()}
    return structs.replace(facts, texts=texts)
