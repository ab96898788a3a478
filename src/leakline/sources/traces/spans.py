"""The per-span stage: an exported span becomes a `Span`, whatever the rest of its trace says."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from leakline.config import namespaces
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Digest, Identity, IdKind, Marks, Span
from leakline.model.masks import is_masked_id
from leakline.model.observations import RawSpan
from leakline.rules.ruleset import RuleSet
from leakline.sources.files.values import as_id
from leakline.sources.traces.addressing import NO_ADDRESSING, addressing, is_send_tool
from leakline.sources.traces.dialects import ID_KINDS, Dialects, Labels, Layout
from leakline.sources.traces.encodings import inside, parsed, unquoted
from leakline.sources.traces.passages import NEEDS_CONTENT, RETURNS_RECORDS, Content, Passages
from leakline.sources.traces.records import Records

_Ids: TypeAlias = tuple[Identity, bool, str | None, Marks | None]
"""The identity, whether a placeholder stood for the principal, the declared chain, and the values
that rules compare."""
_Names: TypeAlias = tuple[str | None, str | None, str | None]
"""The kind, the agent and the tool."""

_RESPONSE_ID = re.compile(r'"id": ?"((?:chatcmpl|cmpl|gen|msg|resp)[-_][\w-]{6,128})"')
"""A provider's id inside its raw reply, where no attribute holds it."""
_ONLY_TEXT = frozenset({str})
_FALSE = frozenset({"false", "none", "null", "0"})
_VERSION_KEYS = (
    "service.version",
    "langfuse.release",
    "faas.version",
    "vcs.ref.head.revision",
    "deployment.id",
    "deployment.name",
    "k8s.replicaset.name",
)
"""The resource attributes that tell one deployment of a service from the next, best first."""


class SpanReducer:
    def __init__(self, settings: Settings, rules: RuleSet, digest: Callable[[str], Digest]) -> None:
        self._marker = rules.marker
        self._boundary = settings.boundary
        self._content = settings.content
        self._directory = Directory(settings)
        self._dialects = Dialects(settings, with_ids=rules.marker.value_keys)
        records = Records(
            self._dialects.owner_keys,
            namespaces.Layout(settings.store.namespace),
            settings.identity.reader_keys,
            () if settings.boundary == "user" else self._dialects.user_keys,
        )
        self._passages = Passages(
            self._dialects, records, self._directory, digest if settings.content else None
        )
        # The spans of a trace mostly repeat their labels, and then share one record of them.
        self._known_ids = lru_cache(maxsize=1024, typed=True)(self._ids)
        self._known_names = lru_cache(maxsize=1024)(self._names)
        self._known_identity = lru_cache(maxsize=1024)(self._identity)
        self._layout = self._dialects.layout
        self._last_keys: tuple[str, ...] = ()
        self._last_layout = self._layout(())
        self._last_labels: Labels | None = None
        self._last_values: tuple[Any, ...] = ()
        self._last_ids: _Ids = _NOBODY, False, None, None
        self._resource: Mapping[str, Any] = {}
        self._process: tuple[Identity, str | None] = _NOBODY, None
        self._version: str | None = None

    def forget(self) -> None:
        """Starts a new batch, in which every text is given to `digest` at least once."""
        self._passages.forget()

    def reduce(self, raw: RawSpan) -> Span:
        attributes = raw.attributes
        if (keys := tuple(attributes)) != self._last_keys:
            self._last_keys, self._last_layout = keys, self._layout(keys)
        layout = self._last_layout
        ids, names = layout.ids, layout.names
        if (values := ids.pick(attributes)) != self._last_values or ids is not self._last_labels:
            self._read_ids(ids, values)
        identity, placeholder, chain, marks = self._last_ids
        kind, agent, tool = self._read_names(names, attributes) if names.keys else _NAMELESS
        kind = raw.kind or kind or layout.implied_kind
        if raw.resource is not self._resource and raw.resource != self._resource:
            self._read_resource(raw.resource)
        process, service = self._process
        if self._content:
            reads = layout.has_content or layout.unknown or kind in NEEDS_CONTENT
        else:  # only what a span returned can name an item or an owner
            reads = layout.has_documents or (layout.outputs and kind in RETURNS_RECORDS)
        content = self._passages.of(raw, layout, kind) if reads or raw.events else _NO_CONTENT
        replies = self._content and (kind == "LLM" or layout.reply.keys)
        response_id, cached = _reply(attributes, layout, kind) if replies else _NO_REPLY
        may_fall_back = layout.provider_user.keys or layout.root_arguments.keys
        sends = kind == "TOOL" and is_send_tool(tool or raw.name)
        roles, recipients, reply_to = (
            addressing(raw, layout, sends) if sends or layout.access.keys else NO_ADDRESSING
        )
        return Span(  # by position, since keywords make it five times as slow
            raw.source,
            raw.trace_id,
            raw.span_id,
            raw.parent_id,
            raw.name,
            kind,
            raw.start,
            raw.end,
            identity,
            process,
            chain,
            agent,
            tool,
            service,
            content.passages,
            self._marker.mark_shapes(attributes, kind, marks) if self._marker.has_shapes else marks,
            raw.dropped_attributes,
            placeholder,
            response_id,
            cached,
            content.unread,
            content.unknown,
            raw.log_record,
            self._fallback(raw, layout, kind, identity) if may_fall_back else None,
            roles,
            recipients,
            reply_to,
            self._version,
        )

    def _read_ids(self, labels: Labels, values: tuple[Any, ...]) -> None:
        try:
            self._last_ids = self._known_ids(labels, *values)
        except TypeError:  # a list or an object among the values
            self._last_ids = self._ids(labels, *values)
        # Only text is safe to compare with the next span's: 1 == True, but they are other ids.
        is_text = _ONLY_TEXT.issuperset(map(type, values))
        self._last_labels, self._last_values = labels if is_text else None, values

    def _read_names(self, labels: Labels, attributes: Mapping[str, Any]) -> _Names:
        try:
            return self._known_names(labels, *labels.pick(attributes))
        except TypeError:
            return self._names(labels, *labels.pick(attributes))

    def _fallback(
        self, raw: RawSpan, layout: Layout, kind: str | None, identity: Identity
    ) -> Identity | None:
        """The identity with the ids of less weight, if those name a principal and it does not."""
        if getattr(identity, self._boundary):
            return None
        found = _values(layout.provider_user, raw.attributes)
        if raw.parent_id is None and kind not in RETURNS_RECORDS:
            arguments = _values(layout.root_arguments, raw.attributes)
            # A parameter called `user` may also hold the user's message.
            found += (entry for entry in arguments if " " not in entry[2])
        new = [entry for entry in found if getattr(identity, entry[0]) is None]
        first = {entry[0]: entry for entry in reversed(new)}
        fallback, _ = self._known_identity(*identity.stated, *first.values())
        return fallback if getattr(fallback, self._boundary) else None

    def _read_resource(self, resource: Mapping[str, Any]) -> None:
        labels = self._dialects.layout(tuple(resource)).ids
        identity, *_ = self._ids(labels, *labels.pick(resource))
        self._resource, self._process = resource, (identity, _name(resource.get("service.name")))
        self._version = next(filter(None, (_name(resource.get(k)) for k in _VERSION_KEYS)), None)

    def _ids(self, labels: Labels, *values: Any) -> _Ids:
        attributes = dict(zip(labels.keys, values, strict=True))
        found = _values(labels, attributes)
        chain = None
        while found and found[-1][0] == "chain":  # these come last, and the first is preferred
            *_, chain = found.pop()
        identity, placeholder = self._known_identity(*found)
        return identity, placeholder, chain, self._marker.mark_values(attributes)

    def _identity(self, *found: tuple[IdKind, str, str]) -> tuple[Identity, bool]:
        stated = [
            (kind, name, id_) for kind, name, value in found if (id_ := self._id(kind, value))
        ]
        first = {kind: id_ for kind, _, id_ in reversed(stated)}
        user, tenant, session, conversation = map(first.get, ID_KINDS)
        identity = Identity(user, tenant, session, conversation, (*stated,)) if stated else _NOBODY
        is_named = any(kind == self._boundary for kind, _, _ in found)
        return identity, is_named and self._boundary not in first

    def _names(self, labels: Labels, *values: Any) -> _Names:
        found = _values(labels, dict(zip(labels.keys, values, strict=True)))
        first = {meaning: value for meaning, _, value in reversed(found)}
        if kind := first.get("kind"):
            kind = self._dialects.kinds.get(kind.lower(), kind.upper())
        return kind, first.get("agent"), first.get("tool")

    def _id(self, kind: IdKind, value: str) -> str | None:
        # A session called "default" is still one session, and two users in it share a history.
        if kind in ("session", "conversation") and self._boundary != "session":
            return None if is_masked_id(value) else value
        return self._directory.principal(value)


_NOBODY = Identity()
_NAMELESS: _Names = None, None, None
_NO_CONTENT = Content()
_NO_REPLY = None, False


def _reply(attributes: Mapping[str, Any], layout: Layout, kind: str | None) -> tuple[Any, bool]:
    """The provider's id for the response, and whether a cache answered."""
    response_id, cached = None, False
    for meaning, _, value in _values(layout.reply, attributes) if layout.reply.keys else ():
        if meaning == "cached":
            cached |= value.lower() not in _FALSE
        elif not is_masked_id(value):
            response_id = response_id or value
    if response_id is None and kind == "LLM":
        for key in layout.outputs:
            if isinstance(output := attributes[key], dict):
                output = f'"id": "{output.get("id")}"'
            if isinstance(output, str) and (match := _RESPONSE_ID.search(output)):
                return match[1], cached
    return response_id, cached


def _values(labels: Labels, attributes: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The meaning, name and value of each label that has one, in order."""
    found = []
    objects: dict[str, object] = {}
    for label in labels.labels:
        value = attributes[label.key]
        if label.path:
            if isinstance(value, str) and label.path.partition(".")[0] not in value:
                continue
            if label.key not in objects:
                objects[label.key] = parsed(value)
            value = inside(objects[label.key], label.path)
        if label.meaning == "chain" and isinstance(links := parsed(value), list) and links:
            value = json.dumps(links, sort_keys=True, default=str)
        if name := _name(value):
            found.append((label.meaning, label.name, name))
    return found


def _name(value: object) -> str | None:
    if isinstance(value, str):
        return (unquoted(value) if '"' in value else value).strip() or None
    return as_id(value) if isinstance(value, (int, float)) else None
