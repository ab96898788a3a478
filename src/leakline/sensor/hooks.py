"""Puts hooks on a client's methods or round a function, and takes them off again."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import reduce, wraps
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

from wrapt import FunctionWrapper

from leakline.sensor.caller import CallerResolver
from leakline.sensor.calls import ActiveCall, WatchedMethod
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.owners import OwnerTracker
from leakline.sensor.proxies import Transparent
from leakline.sensor.results import follow
from leakline.sources.stores.engine import Call

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class _Hook(Transparent, FunctionWrapper):  # type: ignore[misc]
    def __reduce_ex__(self, protocol: Any) -> Any:
        # A function is pickled by name, and as a decorator the hook has taken that name.
        with suppress(AttributeError, ImportError, ValueError):
            if resolve_name(f"{self.__module__}:{self.__qualname__}") is self:
                return self.__qualname__
        return super().__reduce_ex__(protocol)


class Hooks:
    def __init__(self, callers: CallerResolver, queue: EventQueue) -> None:
        self._callers = callers
        self._queue = queue
        self._current = ContextVar[ActiveCall | None]("leakline.step", default=None)
        self._undo = ExitStack()

    def around(
        self, function: Callable[..., Any], call: Call, via: str, owners: OwnerTracker
    ) -> Any:
        return _proxy(function, self._method(function, call, via, owners))

    def install(self, client: object, calls: Sequence[Call], owners: OwnerTracker) -> None:
        """Hooks go on the client itself: mem0's writes show only in its calls to its own parts."""
        for call in calls:
            *parts, name = call.path.split(".")
            try:
                holder = reduce(getattr, parts, client)
                getattr(holder, name)
            except AttributeError:  # not in this release of the SDK
                continue
            if not hasattr(holder, "__dict__"):
                holder = self._own_class(holder)
            function = getattr(holder, name)
            method = self._method(function, call, f"{owners.name}.{call.path}", owners)
            hook = (_override if _is_plain_method(holder, name) else _proxy)(function, method)
            self._undo.callback(_restore, holder, name, hook, vars(holder).get(name))
            setattr(holder, name, hook)

    def remove(self) -> None:
        self._undo.close()

    def _method(
        self, function: Callable[..., Any], call: Call, via: str, owners: OwnerTracker
    ) -> WatchedMethod:
        parameters = _parameters(function)
        return WatchedMethod(
            call, via, parameters, owners, self._callers, self._queue, self._current
        )

    def _own_class(self, holder: object) -> type:
        """An object with slots takes no attribute, so it gets a subclass of its own that does."""
        kind = type(holder)
        if "_leakline_hooked" not in vars(kind):
            fields = {"__slots__": (), "__module__": kind.__module__, "_leakline_hooked": True}
            holder.__class__ = type(kind.__name__, (kind,), fields)
            self._undo.callback(_restore_class, holder, kind)
        return type(holder)


def _proxy(function: Callable[..., Any], method: WatchedMethod) -> Any:
    def observe(wrapped: Callable[..., Any], _: object, args: Any, kwargs: Any) -> Any:
        step = method.begin(args, kwargs)
        if step is None:
            return wrapped(*args, **kwargs)
        return follow(step.run(wrapped, args, kwargs), step)

    return _Hook(function, observe)


def _override(function: Callable[..., Any], method: WatchedMethod) -> Any:
    """On a class, a proxy would make a second proxy each time that it is looked up."""

    @wraps(function)
    def observe(*args: Any, **kwargs: Any) -> Any:
        step = method.begin(args[1:], kwargs)
        if step is None:
            return function(*args, **kwargs)
        return follow(step.run(function, args, kwargs), step)

    return observe


def _is_plain_method(holder: object, name: str) -> bool:
    """Only a proxy can pass for a coroutine function or a generator."""
    found = inspect.getattr_static(holder, name, None) if isinstance(holder, type) else None
    return type(found) is FunctionType and not found.__code__.co_flags & _SUSPENDS


def _restore(holder: object, name: str, hook: object, before: object) -> None:
    """A hook that someone has wrapped since stays where it is, and passes calls through."""
    if vars(holder).get(name) is hook:
        if before is None:
            delattr(holder, name)
        else:
            setattr(holder, name, before)


def _restore_class(holder: object, kind: type) -> None:
    if not any(map(callable, vars(type(holder)).values())):  # another sensor's hooks
        holder.__class__ = kind


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # some built-ins have no signature
        return ()
    names = tuple(each.name for each in parameters if each.kind in _POSITIONAL)
    # By the time a method is called it is bound, and its arguments leave out the instance.
    return names[1:] if names[:1] in (("self",), ("cls",)) else names
