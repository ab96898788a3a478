"""The texts that need accounting for: those before a principal who is not known to hold them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress

import numpy as np
from msgspec import Struct

from leakline.model.facts import Digest, Holding, Read, Text
from leakline.model.findings import Slot
from leakline.text import postings
from leakline.text.first_entries import has_several_lines
from leakline.text.indexing import own_keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import NOBODY, principal_code, text_codes
from leakline.text.times import Clock, held_since, served_at


class Exposure(Struct, frozen=True, gc=False, eq=False):
    """One text before one principal, as a read or as their row."""

    fact: Read | Holding
    text: Text
    who: int
    slot: Slot
    time: int
    authored: bool
    """It is presented as the principal's own: their row, their input or a record naming them."""


class Query(Struct, gc=False):
    """A text to look up as things stood at one time, for all the exposures that this serves."""

    text: Text
    as_of: int
    who: int
    """The reader, or NOBODY if there are several."""
    exposures: list[Exposure]


def row_queries(rows: Iterable[Holding], texts: Mapping[Digest, Text]) -> Iterator[Query]:
    for row in rows:
        if row.text and (text := texts.get(row.text)):
            who, time = principal_code(row.principal) if row.principal else NOBODY, held_since(row)
            yield Query(text, time, who, [Exposure(row, text, who, "row", time, True)])


def read_queries(
    reads: Iterable[Read], texts: Mapping[Digest, Text], lookups: TextLookups, clock: Clock
) -> list[Query]:
    """A text that two principals have been shown is looked up once, as of the second showing.

    Whoever comes to hold it after that cannot be its origin, so later showings add nothing.
    """
    shown = [
        read
        for read in reads
        if read.principal and read.text and read.text in texts
        if read.slot != "typed" or has_several_lines(texts[read.text])
    ]
    codes = text_codes([read.text or b"" for read in shown])
    who = np.array([principal_code(read.principal) for read in shown], np.uint64)
    times = np.array([*map(served_at, shown)], np.int64)
    # That a record names its reader is only the word of the path that served it.
    authored = np.array([r.slot == "typed" or r.named_owner == r.principal for r in shown], bool)
    is_past = np.array([read.slot == "past_output" for read in shown], bool)

    keys = own_keys(codes, who)
    own = lookups.find("own", keys).at_rank(0)
    is_typed = own["source"] == postings.TYPED
    held = own["time"] <= np.where(is_typed, clock.latest_of(times), times)
    seen = lookups.find("seen", codes)
    first, second = seen.at_rank(0), seen.at_rank(1)
    # An earlier output in a history was judged where the reader first got it.
    past = np.flatnonzero(is_past)
    positions, entries = seen[past].every()
    past = past[positions]
    # So was an input that the reader gave before, such as the older part of a transcript.
    is_repeat = (own["source"] == postings.FILLED) & (own["time"] < times)
    unexplained = ~np.where(authored, held & is_typed | is_repeat, held)
    unexplained[past[(entries["who"] == who[past]) & (entries["time"] < times[past])]] = False
    as_of = np.minimum(times, np.where(first["who"] == who, first["time"], second["time"]))

    queries: dict[tuple[int, int, int, Slot], Query] = {}
    columns = (each[unexplained].tolist() for each in (codes, who, times, authored, as_of))
    for read, code, reader, time, is_own, when in zip(
        compress(shown, unexplained.tolist()), *columns, strict=True
    ):
        text, when = texts[read.text or b""], time if is_own else when
        exposure = Exposure(read, text, reader, read.slot, time, is_own)
        if query := queries.get(key := (code, when, reader * is_own, read.slot)):
            query.exposures.append(exposure)
            query.who = reader if reader == query.who else NOBODY
        else:
            queries[key] = Query(text, when, reader, [exposure])
    return [*queries.values()]
