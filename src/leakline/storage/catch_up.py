"""The stored units that newer facts may bear on, and that have not been judged since.

It is saved in the transaction that adds those facts, so a crash cannot lose any of this work.
"""

from typing import TypeAlias

from msgspec import Struct, structs

from leakline.model.coverage import Gap
from leakline.storage.database import Database
from leakline.storage.records import Records

Stretch: TypeAlias = tuple[int, int]
"""From one time to another, inclusive."""
REMEDY = "if no server or sensor is at work on this state, start one, or run a scan with it"


class CatchUp(Struct, frozen=True):
    stretch: Stretch | None = None
    """The times of the later units that are being judged now."""
    next_stretch: Stretch | None = None
    """Collects what comes up meanwhile, so that no stretch keeps starting over."""
    audience: int | None = None
    """The last one whose suspects were judged, while a pass over them is under way."""
    suspects: bool = False
    """Whether another such pass is needed."""


_PENDING = Records("catch_up", CatchUp)


def pending(database: Database) -> CatchUp | None:
    return _PENDING.get(database, "")


def gaps(database: Database) -> tuple[Gap, ...]:
    message = "Earlier traffic has not yet been judged again in the light of the latest"
    return (Gap("catching_up", message, REMEDY),) if pending(database) else ()


def schedule(database: Database, stretch: Stretch | None, *, suspects: bool) -> None:
    """Call it inside a transaction, as also `save`."""
    work = pending(database) or CatchUp()
    if stretch and work.next_stretch:
        stretch = min(stretch[0], work.next_stretch[0]), max(stretch[1], work.next_stretch[1])
    stretch, suspects = stretch or work.next_stretch, suspects or work.suspects
    save(database, structs.replace(work, next_stretch=stretch, suspects=suspects))


def save(database: Database, work: CatchUp) -> None:
    if work == CatchUp():
        _PENDING.delete(database, "")
    else:
        _PENDING.put(database, "", work, expires=False)
