"""Worker processes, each of which keeps one object and runs calls on it.

A pool of `concurrent.futures` cannot send a call to a given process, and its threads would keep
this process from forking again (see `processes`). So each worker is a `multiprocessing.Process`.
"""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from leakline.model.errors import LeaklineError
from leakline.processes import WORKER_STOPPED, can_fork, prepare_child

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class Worker(Generic[T]):
    """A handle on the object that `factory` makes in another process, for a `with` block."""

    def __init__(self, factory: Callable[[], T]) -> None:
        self._factory = factory

    def __enter__(self) -> Self:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            arguments = self._factory, theirs, self._pipe
            self._process = _context().Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._pipe.close()
        self._process.join()

    def call(
        self, method: Callable[Concatenate[T, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[], R]:
        """Start `method` on the object, and return a function that waits for the result.

        Wait for every result once, in the order of the calls.
        """
        try:
            self._pipe.send((method, args, kwargs))
        except OSError:
            raise LeaklineError(WORKER_STOPPED) from None
        return self._receive

    def _receive(self) -> Any:
        try:
            result = self._pipe.recv()
        except (EOFError, OSError):
            raise LeaklineError(WORKER_STOPPED) from None
        if isinstance(result, Exception):
            raise result
        return result


def _context() -> Any:
    """Neither way of starting runs the user's script again, as `spawn` would."""
    if can_fork():  # which saves about 0.4 s of CPU time
        return multiprocessing.get_context("fork")
    from loky.backend import get_context

    return get_context("loky")


def _serve(factory: Callable[[], object], pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # so that the pipe breaks if the parent is killed
    prepare_child()
    with suppress(Exception):  # the parent reports a closed pipe; a traceback might quote content
        kept = factory()
        while True:
            method, args, kwargs = pipe.recv()
            pipe.send(_outcome(method, kept, *args, **kwargs))


def _outcome(method: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    try:
        return method(*args, **kwargs)
    except Exception as error:
        return error
