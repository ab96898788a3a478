"""Who ran on each thread. A checkpoint's metadata keeps the `configurable` values of its run."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.facts import SessionUse
from leakline.sources.files.values import LATEST, as_id

_USER_KEYS = ("user_id", "langgraph_user_id", "userId", "langgraph_auth_user_id")
_GREGORIAN_TICKS = 0x01B21DD213814000
"""The 100 ns steps from 1582, where UUIDs count from, to the epoch."""


class Checkpoint(Struct, frozen=True, gc=False):
    thread: str
    id: str
    metadata: object


def session_uses(
    source: str, checkpoints: Iterable[Checkpoint], settings: StoreSettings
) -> Iterator[SessionUse | Gap]:
    """The first use of each thread by each user."""
    named = settings.columns.get("principal_id")
    keys = (named,) if named else _USER_KEYS
    threads = set()
    firsts: dict[tuple[str, str], str] = {}
    for checkpoint in checkpoints:
        threads.add(checkpoint.thread)
        if user := _user(checkpoint.metadata, keys):
            use = (checkpoint.thread, user)
            firsts[use] = min(checkpoint.id, firsts.get(use, checkpoint.id))
    for (thread, user), first in firsts.items():
        yield SessionUse(source, user, thread, _time(first))
    if unnamed := threads - {thread for thread, _ in firsts}:
        remedy = f"pass {keys[0]} in `configurable`, or name your key in store.columns.principal_id"
        yield Gap("no_identity", "ran with no user id", remedy, len(unnamed), "thread", source)


def _user(metadata: object, keys: tuple[str, ...]) -> str | None:
    if not isinstance(metadata, Mapping):
        return None
    return next(filter(None, (as_id(metadata.get(key)) for key in keys)), None)


def _time(checkpoint_id: str) -> int | None:
    """The time inside a checkpoint's id, a version 6 UUID. The table has no time column."""
    try:
        uuid = UUID(checkpoint_id)
    except ValueError:
        return None
    ticks = (uuid.int >> 80) << 12 | (uuid.int >> 64) & 0xFFF
    time = (ticks - _GREGORIAN_TICKS) * 100
    return time if uuid.version == 6 and 0 <= time <= LATEST else None
