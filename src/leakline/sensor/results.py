"""Follows a result that is not there yet, at the host's pace. Nothing is fetched or consumed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from functools import lru_cache
from types import CoroutineType
from typing import Any

from wrapt import ObjectProxy

from leakline.sensor.calls import ActiveCall
from leakline.sensor.proxies import Transparent


def follow(result: Any, call: ActiveCall) -> Any:
    """What to give the host: a finished result as it is, and any other behind a proxy."""
    if follower := _follower(result.__class__):
        return follower(result, call)
    call.record(result)
    return result


@lru_cache(maxsize=256)
def _follower(kind: type) -> Callable[[Any, ActiveCall], Any] | None:
    if kind is CoroutineType:
        return _follow_coroutine
    if hasattr(kind, "add_done_callback"):
        return _follow_future
    if issubclass(kind, Awaitable):
        return _Awaitable
    if issubclass(kind, Iterator):
        return _Iterator
    if issubclass(kind, AsyncIterator):
        return _AsyncIterator
    if hasattr(kind, "iter_pages"):
        return _AsyncPage if hasattr(kind, "__aiter__") else _Page
    return None


def _follow_coroutine(coroutine: Any, call: ActiveCall) -> Any:
    followed: Any = _finish(_Closing(coroutine), call)
    followed.__name__, followed.__qualname__ = coroutine.__name__, coroutine.__qualname__
    return followed


class _Closing:
    """A task cancelled before it starts must not warn that the inner call was never awaited."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        self.coroutine = coroutine

    def __del__(self) -> None:
        self.coroutine.close()


async def _finish(pending: _Closing, call: ActiveCall) -> Any:
    return follow(await call.wait(pending.coroutine), call)


def _follow_future(future: Any, call: ActiveCall) -> Any:
    def record(done: Any) -> None:
        if not done.cancelled() and done.exception() is None:
            call.record(done.result())

    future.add_done_callback(record)
    return future


class _Followed(Transparent, ObjectProxy):  # type: ignore[misc]
    def __init__(self, wrapped: object, call: ActiveCall) -> None:
        super().__init__(wrapped)
        self._self_call = call

    def __enter__(self) -> Any:
        return self._entered(self.__wrapped__.__enter__())

    async def __aenter__(self) -> Any:
        return self._entered(await self.__wrapped__.__aenter__())

    async def __aexit__(self, *exception: object) -> Any:
        return await self.__wrapped__.__aexit__(*exception)

    def _entered(self, entered: object) -> Any:
        return self if entered is self.__wrapped__ else entered

    def _as_own(self, name: str) -> Any:
        """Runs the result's own method on the proxy, so that it goes through the proxy's."""
        return getattr(self.__wrapped__.__class__, name)(self)


class _Awaitable(_Followed):
    """Such as the Letta SDK's paginator, which can be awaited or iterated."""

    def __await__(self) -> Any:
        return self._finish().__await__()

    def __aiter__(self) -> Any:
        return self._as_own("__aiter__")

    async def _finish(self) -> Any:
        return follow(await self._self_call.wait(self.__wrapped__), self._self_call)


class _Stream(_Followed):
    def _passing(self, item: object) -> Any:
        self._self_call.record(item if isinstance(item, list) else [item])
        return item


class _Iterator(_Stream):
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return self._passing(self._self_call.run(next, [self.__wrapped__], {}))

    def send(self, value: object) -> Any:
        return self._passing(self._self_call.run(self.__wrapped__.send, [value], {}))


class _AsyncIterator(_Stream):
    def __aiter__(self) -> Any:
        return self

    async def __anext__(self) -> Any:
        return self._passing(await self._self_call.wait(anext(self.__wrapped__)))

    async def asend(self, value: object) -> Any:
        return self._passing(await self._self_call.wait(self.__wrapped__.asend(value)))


class _Paged(_Followed):
    """A page from Zep, which fetches the next with `get_next`, or Letta, with `get_next_page`."""

    def __init__(self, page: object, call: ActiveCall) -> None:
        super().__init__(page, call)
        call.record(page)

    @property
    def get_next(self) -> Any:
        return self._fetching(self.__wrapped__.get_next)

    @property
    def get_next_page(self) -> Any:
        return self._fetching(self.__wrapped__.get_next_page)

    def iter_pages(self) -> Any:
        return self._as_own("iter_pages")

    def next_page(self) -> Any:
        return self._as_own("next_page")

    def _fetching(self, fetch: Callable[[], Any] | None) -> Callable[[], Any] | None:
        call = self._self_call
        return fetch and (lambda: follow(call.run(fetch, (), {}), call))


class _Page(_Paged):
    def __iter__(self) -> Any:
        return self._as_own("__iter__")


class _AsyncPage(_Paged):
    def __aiter__(self) -> Any:
        return self._as_own("__aiter__")
