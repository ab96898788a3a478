"""Puts hooks on a client's methods or round a function, and takes them off again."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import reduce, wraps
from pkgutil import resolve_name
from time import time_ns
from types import FunctionType
from typing import Any

from wrapt import FunctionWrapper

from leakline.sensor import gaps
from leakline.sensor.caller import CallerResolver
from leakline.sensor.calls import READS, WRITES, ActiveCall, WatchedMethod, is_unobserved
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.owners import OwnerTracker
from leakline.sensor.proxies import Transparent
from leakline.sensor.results import follow
from leakline.sources.stores.engine import Call

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_OWN_NAMES = "__leakline_names__"
"""On a subclass made for one object: the attributes that it had before any hook."""
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_FINISHED = frozenset({list, dict, str, tuple, type(None)})
"""Common types of result, which need no following."""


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
        return _Hook(function, self._observer(self._method(function, call, via, owners)))

    def install(self, client: object, calls: Sequence[Call], owners: OwnerTracker) -> None:
        """Hooks go on the client itself: mem0's writes show only in its calls to its own parts."""
        for call in calls:
            *parts, name = call.path.split(".")
            try:
                holder = reduce(getattr, parts, client)
                getattr(holder, name)
            except AttributeError:  # not in this release of the SDK
                continue
            if not hasattr(holder, "__dict__") or _is_model(holder):
                holder = self._own_class(holder)
            hook = self._hook(holder, name, call, f"{owners.name}.{call.path}", owners)
            self._undo.callback(_restore, holder, name, hook, vars(holder).get(name))
            setattr(holder, name, hook)

    def remove(self) -> None:
        self._undo.close()

    def _hook(self, holder: object, name: str, call: Call, via: str, owners: OwnerTracker) -> Any:
        function = getattr(holder, name)
        if call.returns is None:
            method = self._method(function, call, via, owners)
            if _is_plain_method(holder, name):  # a proxy would make another at each look-up
                return wraps(function)(self._observer(method, function))
            return _Hook(function, self._observer(method))

        async def once_awaited(pending: Awaitable[object]) -> object:
            return self._hook_returned(await pending, call, via, owners)

        def pass_on(wrapped: Callable[..., Any], _: object, args: Any, kwargs: Any) -> Any:
            returned = wrapped(*args, **kwargs)
            if inspect.iscoroutine(returned):
                return once_awaited(returned)
            return self._hook_returned(returned, call, via, owners)

        return _Hook(function, pass_on)

    def _hook_returned(self, returned: Any, maker: Call, via: str, owners: OwnerTracker) -> Any:
        """A cursor's hooks go when it does, so nothing is kept to undo them. Never raises."""
        if maker.returns and self._queue.open and not is_unobserved():
            try:
                for call in maker.returns(returned):
                    name = call.path
                    if hasattr(type(returned), name) and name not in vars(returned):
                        hook = self._hook(returned, name, call, f"{via}.{name}", owners)
                        setattr(returned, name, hook)
            except Exception as error:
                self._queue.put(gaps.unreadable(via, error))
        return returned

    def _method(
        self, function: Callable[..., Any], call: Call, via: str, owners: OwnerTracker
    ) -> WatchedMethod:
        effects = READS * bool(call.reads) | WRITES * bool(call.writes)
        parameters = _parameters(function)
        return WatchedMethod(call, via, parameters, owners, self._queue, self._current, effects)

    def _observer(
        self, method: WatchedMethod, unbound: Callable[..., Any] | None = None
    ) -> Callable[..., Any]:
        """A method to put in place of `unbound`, or without that a wrapper for wrapt.

        It is one function because the host's thread waits for it, and calls are most of its cost.
        """
        queue, current, find_caller = self._queue, self._current, self._callers.current
        owners, effects = method.owners, method.effects

        def observe(*args: Any, **kwargs: Any) -> Any:
            if (function := unbound) is None:
                function, _, args, kwargs = args
            if (outer := current.get()) is not None:
                if not outer.running:  # a task that outlived the call that started it
                    outer = None
                elif outer.method.owners is owners and outer.method.effects & effects:
                    # A client's outer method tells what its caller got. This may see candidates.
                    return function(*args, **kwargs)
            call = None
            try:
                if queue.open and not is_unobserved():
                    caller, span = find_caller()
                    given = args[1:] if unbound else args
                    call = ActiveCall(method, given, kwargs, caller, span, time_ns(), outer, True)
            except Exception as error:
                queue.put(gaps.unreadable(method.via, error))
            if call is None:
                return function(*args, **kwargs)
            token = current.set(call)
            try:
                result = function(*args, **kwargs)
            finally:
                call.running = False
                current.reset(token)
            if type(result) not in _FINISHED:
                return follow(result, call)
            call.record(result)
            return result

        return observe

    def _own_class(self, holder: object) -> type:
        """An object that should take no attribute gets a subclass of its own that does."""
        kind = type(holder)
        if _OWN_NAMES not in vars(kind):
            fields: dict[str, object] = {"__slots__": (), "__module__": kind.__module__}
            if _is_model(holder):  # a pickle could not name the subclass
                fields["__reduce_ex__"] = lambda it, _: (object.__new__, (kind,), it.__getstate__())
            subclass = type(kind.__name__, (kind,), fields)
            setattr(subclass, _OWN_NAMES, {*vars(subclass), _OWN_NAMES})
            object.__setattr__(holder, "__class__", subclass)
            self._undo.callback(_restore_class, holder, kind)
        return type(holder)


def _is_model(holder: object) -> bool:
    """A pydantic model's copies would share a hook on the instance, and so call the original."""
    return hasattr(type(holder), "__pydantic_fields__")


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
    fields = vars(type(holder))
    added = fields.keys() - fields.get(_OWN_NAMES, ())
    if not any(callable(fields[name]) for name in added):  # another sensor's hooks
        object.__setattr__(holder, "__class__", kind)


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # some built-ins have no signature
        return ()
    names = tuple(each.name for each in parameters if each.kind in _POSITIONAL)
    # By the time a method is called it is bound, and its arguments leave out the instance.
    return names[1:] if names[:1] in (("self",), ("cls",)) else names
