"""Tells text that several came by independently from text that spread from its first holder."""

from collections.abc import Sequence

from leakline.text import postings
from leakline.text.context import Context
from leakline.text.postings import Entry

_BURST = 10
"""Copies are a burst if the first holder was alone this many times as long as they all took."""


def independent_holders(
    held: Sequence[Entry], seen: Sequence[Entry], context: Context
) -> list[Entry]:
    """Those after the first, other than the reader, who neither saved nor were given the text.

    Later facts count here: a welcome message looks private until its third recipient.
    """
    first, *later = held
    clock, exposure = context.batch.clock, context.exposure
    shown = {entry.who: entry.time for entry in seen}
    stored = [entry for entry in later if entry.source == postings.STORED]
    if shown.get(first.who, first.time) < first.time:
        shown = {}  # the first holder saved it too, from wherever the others did
    elif len(stored) > 1 and _is_burst(clock.latest(first.time), stored):
        later = [entry for entry in later if entry.source != postings.STORED]
    return [
        entry
        for entry in later
        if entry.who != exposure.who
        and (
            entry.source != postings.FILLED
            or (exposure.slot != "typed" and first.source == postings.FILLED)
        )
        and not (entry.source == postings.STORED and shown.get(entry.who, entry.time) < entry.time)
    ]


def _is_burst(since: int, copies: Sequence[Entry]) -> bool:
    return copies[0].time - since > _BURST * (copies[-1].time - copies[0].time)
