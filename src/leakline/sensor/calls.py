"""One observed call, from its start to its last result. All of this runs on the host's threads."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import time_ns
from typing import Any

from msgspec import Struct

from leakline.model.facts import Identity
from leakline.model.observations import Row
from leakline.sensor import gaps
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.owners import OwnerTracker
from leakline.sensor.translation import ObservedCall
from leakline.sources.stores.engine import Call, LazyResults, Result

READS, WRITES = 1, 2
_RECORD_BYTES = 200
"""What a result or row takes beyond its content."""

_unobserved = ContextVar("leakline.unobserved", default=False)
is_unobserved = _unobserved.get


@contextmanager
def unobserved() -> Iterator[None]:
    """The sensor's own calls, which no user made."""
    token = _unobserved.set(True)
    try:
        yield
    finally:
        _unobserved.reset(token)


class WatchedMethod(Struct, frozen=True):
    """A watched method or function."""

    call: Call
    via: str
    parameters: tuple[str, ...]
    """The names of its positional parameters."""
    owners: OwnerTracker
    """Of the client that it belongs to."""
    queue: EventQueue
    current: "ContextVar[ActiveCall | None]"
    """The innermost call that this sensor is observing."""
    effects: int
    """`READS`, `WRITES` or both."""


class ActiveCall(Struct, eq=False):
    method: WatchedMethod
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    caller: Identity | None
    span: Any
    start: int
    outer: "ActiveCall | None"
    running: bool = False
    counted: set[str | None] | None = None
    """The ids and texts that calls inside this one have recorded already."""

    def run(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        token, self.running = self.method.current.set(self), True
        try:
            return function(*args, **kwargs)
        finally:
            self.running = False
            self.method.current.reset(token)

    async def wait(self, pending: Awaitable[Any]) -> Any:
        token, self.running = self.method.current.set(self), True
        try:
            return await pending
        finally:
            self.running = False
            with suppress(ValueError):  # the collector closes a coroutine in any context
                self.method.current.reset(token)

    def record(self, result: object) -> None:
        """Copy out ids and texts now, since the host may change the result next. Never raises."""
        method = self.method
        call, args, arguments = method.call, self.args, self.kwargs
        results: Iterable[Result] = ()
        rows: Sequence[Row] = ()
        size = 0
        try:
            if len(args) == 1 and method.parameters:  # the usual case, without zip
                arguments = {method.parameters[0]: args[0], **arguments}
            elif args:  # there may be more or fewer than parameters
                arguments = dict(zip(method.parameters, args), **arguments)  # noqa: B905
            if call.reads:
                results = call.reads(arguments, result)
            if call.writes:
                rows = [*call.writes(arguments, result)]
                size = sum([_RECORD_BYTES + row.content.__sizeof__() for row in rows])
            if self.outer or self.counted:
                results = self._uncounted([*results])
            if type(results) is LazyResults and self.caller:
                size += results.size
            else:
                results = [*results]
                for each in results:
                    size += _RECORD_BYTES + each.content.__sizeof__()
            claimed = call.claimed(arguments) if self.caller is None and results else None
        except Exception as error:
            method.queue.put(gaps.unreadable(method.via, error))
            return
        observed = ObservedCall(
            method.owners,
            method.via,
            self.caller,
            claimed,
            self.start,
            time_ns(),
            results,
            rows,
            self.span,
        )
        method.queue.put(observed, size)

    def _uncounted(self, results: Sequence[Result]) -> list[Result]:
        """A function that passes on what a watched client gave it has served nothing new."""
        counted = self.counted or set()
        if outer := self.outer:
            outer.counted = outer.counted or set()
            outer.counted.update(counted, *((each.item_id, each.content) for each in results))
        return [each for each in results if (each.item_id or each.content) not in counted]
