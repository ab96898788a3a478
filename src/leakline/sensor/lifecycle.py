"""Tells every open sensor when its process forks or ends."""

import atexit
import os
from functools import cache
from multiprocessing import util
from typing import Protocol


class Listener(Protocol):
    """What is told of forks and of the end of the process."""

    def before_fork(self) -> None: ...
    def after_fork_in_parent(self) -> None: ...
    def after_fork_in_child(self) -> None: ...
    def close(self) -> None: ...


_listeners: list[Listener] = []


def register(listener: Listener) -> None:
    _listen()
    _listeners.append(listener)
    # Exit handlers run last in, first out: this puts ours before a tracer provider's made earlier.
    atexit.unregister(_close_all)
    atexit.register(_close_all)


def unregister(listener: Listener) -> None:
    if listener in _listeners:
        _listeners.remove(listener)


def _notify(event: str) -> None:
    for listener in [*_listeners]:
        getattr(listener, event)()


def _close_all() -> None:
    _notify("close")


def _close_with_child(_: object = None) -> None:
    """A child of `multiprocessing` skips exit handlers, and runs only finalisers made in it."""
    util.Finalize(None, _close_all, exitpriority=0)


@cache
def _listen() -> None:
    """Not on import: the last handlers registered run first, and ours must precede storage's."""
    _close_with_child()
    util.register_after_fork(_close_all, _close_with_child)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lambda: _notify("before_fork"),
            after_in_parent=lambda: _notify("after_fork_in_parent"),
            after_in_child=lambda: _notify("after_fork_in_child"),
        )
