"""The texts that need accounting for: those before a principal who is not known to hold them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct

from leakline.model.facts import Holding, Read, Text
from leakline.model.findings import Slot
from leakline.text import postings
from leakline.text.indexing import has_several_lines, own_keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import NOBODY, principal_code, text_code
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
    exposures: list[Exposure]

    @property
    def who(self) -> int:
        """The reader, or NOBODY if there are several."""
        first = self.exposures[0].who
        return first if all(each.who == first for each in self.exposures) else NOBODY


def row_queries(rows: Iterable[Holding], texts: Mapping[int, Text]) -> Iterator[Query]:
    for row in rows:
        if row.text and (text := texts.get(text_code(row.text))):
            who, time = principal_code(row.principal) if row.principal else NOBODY, held_since(row)
            yield Query(text, time, [Exposure(row, text, who, "row", time, True)])


def read_queries(
    reads: Iterable[Read], texts: Mapping[int, Text], lookups: TextLookups, clock: Clock
) -> list[Query]:
    """A text that two principals have been shown is looked up once, as of the second showing.

    Whoever comes to hold it after that cannot be its origin, so later showings add nothing.
    """
    shown = [
        (read, text)
        for read in reads
        if read.principal and read.text and (text := texts.get(text_code(read.text)))
        if read.slot != "typed" or has_several_lines(text)
    ]
    codes = np.array([text_code(text.digest) for _, text in shown], np.uint64)
    who = np.array([principal_code(read.principal or "") for read, _ in shown], np.uint64)
    times = np.array([served_at(read) for read, _ in shown], np.int64)
    authored = np.array([_is_authored(read) for read, _ in shown], bool)
    is_past = np.array([read.slot == "past_output" for read, _ in shown], bool)

    keys = own_keys(codes, who)
    own = lookups.find("own", keys).at_rank(0)
    is_typed = own["source"] == postings.TYPED
    held = own["time"] <= np.where(is_typed, clock.latest_of(times), times)
    seen = lookups.find("seen", codes)
    first, second = seen.at_rank(0), seen.at_rank(1)
    # An earlier output in a history was judged where the reader first got it.
    positions, entries = seen.every()
    theirs = (entries["who"] == who[positions]) & (entries["time"] < times[positions])
    made_for_them = is_past & (np.bincount(positions, theirs, len(who)) > 0)
    unexplained = np.where(authored, ~(held & is_typed), ~(held | made_for_them))
    as_of = np.minimum(times, np.where(first["who"] == who, first["time"], second["time"]))

    queries: dict[tuple[int, int, int, Slot], Query] = {}
    columns = (each[unexplained].tolist() for each in (codes, who, times, authored, as_of))
    for (read, text), code, reader, time, is_own, when in zip(
        _chosen(shown, unexplained.tolist()), *columns, strict=True
    ):
        when = time if is_own else when
        query = queries.setdefault((code, when, reader * is_own, read.slot), Query(text, when, []))
        query.exposures.append(Exposure(read, text, reader, read.slot, time, is_own))
    return [*queries.values()]


def _is_authored(read: Read) -> bool:
    """That a record names its reader is only the word of the path that served it."""
    return read.slot == "typed" or read.named_owner == read.principal


def _chosen(shown: Sequence[tuple[Read, Text]], mask: list[bool]) -> Iterator[tuple[Read, Text]]:
    return (each for each, chosen in zip(shown, mask, strict=True) if chosen)
