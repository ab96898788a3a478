"""Who is calling: as the application says, or else as OpenTelemetry or LangGraph have it."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary, ref

from leakline.config.settings import Settings
from leakline.model.facts import Identity
from leakline.sources.files.values import as_id
from leakline.sources.traces.dialects import ID_KINDS, Dialects
from leakline.sources.traces.encodings import parsed

_SPANS_ABOVE = 32
_LANGGRAPH_NAMES = {"langgraph_auth_user_id": "user"}

_open_blocks = ContextVar[tuple["acting_as", ...]]("leakline.caller", default=())
"""Innermost last. They are kept in the context, since concurrent requests may share one block."""
_above = WeakKeyDictionary[Any, tuple[tuple[ref[Any], Any], ...]]()
"""By span, those above it, nearest first. Their attributes are kept for when they are gone."""


class acting_as:  # noqa: N801 - used like a function, as contextlib's classes are
    """Says whom the calls inside a `with` block serve.

    Like any context variable, it reaches tasks and `asyncio.to_thread`, but not a bare thread.

    Args:
        principal: The authenticated user, under the id that the store uses. None names nobody.
        tenant: The user's tenant, for `boundary="tenant"`.
        session: The session or thread, so that one which two users share is reported.
    """

    def __init__(self, principal: object, *, tenant: object = None, session: object = None) -> None:
        self._identity: Identity | None = None
        with suppress(Exception):  # an id that cannot be read names nobody
            if user := as_id(principal):
                self._identity = Identity(user, as_id(tenant), as_id(session))

    def __enter__(self) -> None:
        _open_blocks.set((*_open_blocks.get(), self))

    def __exit__(self, *_: object) -> None:
        # Not `reset`, which raises where a framework leaves the block in a copy of the context.
        blocks = _open_blocks.get()
        if self in blocks:  # any block after it was left open by a suspended generator
            _open_blocks.set(blocks[: -1 - blocks[::-1].index(self)])


class CallerResolver:
    """Finds the caller. It imports no library: one that is not loaded has nothing to say."""

    def __init__(self, settings: Settings) -> None:
        dialects = Dialects(settings)
        self._boundary = settings.boundary
        kinds = _LANGGRAPH_NAMES | {
            name.removeprefix("metadata."): kind
            for kind in ID_KINDS
            for name in dialects.names(kind)
        }

        @lru_cache(maxsize=256)
        def id_names(*keys: object) -> list[tuple[str, str]]:
            """The kind and name of each id among these keys, preferred names first."""
            present = set(keys)
            return [(kind, name) for name, kind in kinds.items() if name in present]

        self._id_names = id_names

    def current(self) -> tuple[Identity | None, Any]:
        """The caller, if there is an id of the boundary's kind, and the current span or None.

        This runs inside every observed call, so each source is skipped as cheaply as it can be.
        """
        module = sys.modules.get("opentelemetry.context")
        context = module and module.get_current()
        trace = context and sys.modules.get("opentelemetry.trace")
        span = trace.get_current_span(context) if trace else None
        if langchain := sys.modules.get("openinference.instrumentation.langchain"):
            span = _innermost(span, langchain)
        if (blocks := _open_blocks.get()) and (declared := blocks[-1]._identity):
            if self._boundary == "session" and not declared.session:
                return Identity(session=declared.user), span
            return declared, span
        ids: dict[str, str] = {}
        if context and (len(context) > 1 or span is not next(iter(context.values()))):
            if baggage := sys.modules.get("opentelemetry.baggage"):
                self._collect(baggage.get_all(context), ids)
            self._collect(context, ids)  # where OpenInference's `using_attributes` puts its ids
        if (attributes := getattr(span, "attributes", None)) is not None:  # a recorded span
            self._collect(attributes.copy(), ids)
            for above, last_seen in _above.get(span, ()) if getattr(span, "parent", None) else ():
                self._collect(getattr(above(), "attributes", last_seen).copy(), ids)
        if config := _runnable_config():
            for fields in filter(None, _langgraph(config)):
                self._collect(fields, ids)
        conversation = ids.get("conversation")
        caller = Identity(
            ids.get("user"), ids.get("tenant"), ids.get("session", conversation), conversation
        )
        return caller if getattr(caller, self._boundary) else None, span

    def _collect(self, fields: Mapping[str, Any], ids: dict[str, str]) -> None:
        for kind, name in self._id_names(*fields):
            if kind not in ids and (found := as_id(fields[name])):
                ids[kind] = found
        if "metadata" in fields and isinstance(metadata := parsed(fields["metadata"]), dict):
            self._collect(metadata, ids)


def _innermost(span: Any, langchain: Any) -> Any:
    """OpenInference keeps LangChain's spans beside the context rather than in it."""
    if _runnable_config() and (step := langchain.get_current_span()):
        return span if getattr(span, "start_time", 0) > getattr(step, "start_time", 0) else step
    return span


def remember_parent(span: Any, parent: Any) -> None:
    """A span knows only its parent's id, and the user is mostly named on the root."""
    if hasattr(parent, "attributes"):
        above = ((ref(parent), parent.attributes), *_above.get(parent, ()))
        _above[span] = above if len(above) <= _SPANS_ABOVE else (*above[:-2], above[-1])


def _langgraph(config: Mapping[str, Any]) -> list[Any]:
    configurable = config.get("configurable") or {}
    context = getattr(configurable.get("__pregel_runtime"), "context", None)
    fields = context if isinstance(context, Mapping) else getattr(context, "__dict__", None)
    return [configurable, fields, config.get("metadata")]


def _runnable_config() -> Any:
    module = sys.modules.get("langchain_core.runnables.config")
    return module and module.var_child_runnable_config.get()
