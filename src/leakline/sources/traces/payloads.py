"""Takes an attribute's value apart into chat messages, records and the text that is left.

Frameworks export whole conversations as one JSON string on every span. Split into messages, the
same history becomes the same texts, which are fingerprinted once.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from leakline.sources.files.values import as_id

_USER_ROLES = frozenset({"user", "human"})
_MESSAGE_TYPES = frozenset({"human", "ai", "system", "tool"})
_BODY_KEYS = (
    *("content", "parts", "text", "tool_calls", "function", "function_call", "arguments", "args"),
    *("input", "result", "response", "function_response", "output", "artifact"),
)
"""Where the words are in a message, a part of one or a tool call. The rest is bookkeeping."""
_OPAQUE_KEYS = frozenset({"arguments", "args", "input", "result", "response", "output", "artifact"})
_TOOL_PARTS = frozenset({"result", "response", "function_response"})
_CONTENT_KEYS = ("page_content", "content", "memory", "text", "document", "fact", "value")
_ID_KEYS = ("id", "memory_id", "document_id", "doc_id")
_SCALARS = (str, int, float)
_MAX_DEPTH = 24
_ENVELOPE_DEPTH = 1


class Piece(Struct, frozen=True, gc=False):
    text: str | None
    from_user: bool = False
    is_message: bool = False
    item_id: str | None = None
    owner: str | None = None
    scope: str | None = None


def parsed(value: object) -> object:
    """The object or array that `value` spells in JSON, else `value` itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return value


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return json.dumps(value, ensure_ascii=False, default=str) if value else None


def is_user(role: object) -> bool:
    return isinstance(role, str) and role.lower() in _USER_ROLES


class Payloads:
    def __init__(self, owner_keys: Sequence[str]) -> None:
        self._owner_keys = owner_keys
        self._document_keys = frozenset({*owner_keys, *_CONTENT_KEYS, "metadata"})
        record_keys = "|".join(map(re.escape, [*owner_keys, "namespace", "page_content"]))
        self._mentions_record = re.compile(rf'"(?:{record_keys})\\*"').search
        self._mentions_message = re.compile(r'"(?:role|messages|content|text)"').search

    def split(self, value: object, *, records: bool) -> list[Piece]:
        """`records` says whether to look for records: only what a tool returned is believed."""
        if isinstance(value, str) and not (
            self._mentions_message(value) or (records and self._mentions_record(value))
        ):
            return [Piece(value)] if value else []
        pieces: list[Piece] = []
        structure = parsed(value)
        if records and isinstance(structure, dict) and (record := self._record(structure, value)):
            return [record]
        rest = self._extract(structure, pieces, records, 0)
        if text := as_text(rest if pieces else value):
            pieces.append(Piece(text))
        return pieces

    def may_hold_record(self, value: object) -> bool:
        return not isinstance(value, str) or bool(self._mentions_record(value))

    def document(self, fields: Mapping[str, Any]) -> Piece:
        """A retrieved document, whose owner may be among its fields or in its metadata."""
        metadata = parsed(fields.get("metadata"))
        labels = {**fields, **metadata} if isinstance(metadata, dict) else fields
        content = next((fields[key] for key in _CONTENT_KEYS if fields.get(key)), None)
        return Piece(
            as_text(content),
            item_id=_first_id(fields, _ID_KEYS),
            owner=_first_id(labels, self._owner_keys),
            scope=_first_id(labels, ("scope", "visibility")),
        )

    def asked_about(self, arguments: object) -> tuple[str | None, bool]:
        """The owner that a tool's arguments name, and whether that is all it was given."""
        given = parsed(arguments) if self.may_hold_record(arguments) else None
        if not isinstance(given, dict):
            return None, False
        return _first_id(given, self._owner_keys), len(given) == 1

    def _record(self, fields: dict[str, Any], whole: object) -> Piece | None:
        namespace = fields.get("namespace")
        if isinstance(namespace, list) and len(namespace) > 1 and "key" in fields:
            # A LangGraph item. Its namespace ends in the owner unless the store says otherwise.
            item_id = "/".join(map(str, [*namespace, fields["key"]]))
            return Piece(as_text(fields.get("value")), item_id=item_id, owner=str(namespace[-1]))
        if self._document_keys.isdisjoint(fields):
            return None
        found = self.document(fields)
        if found.owner is None and "page_content" not in fields:
            return None
        inner = self._listed(fields, _ENVELOPE_DEPTH)
        if any(found.text is None or (each.text and each.owner) for each in inner):
            return None  # an envelope that echoes who asked; its records speak for themselves
        return found if found.text else msgspec.structs.replace(found, text=as_text(whole))

    def _listed(self, fields: dict[str, Any], depth: int) -> Iterator[Piece]:
        """The documents and records in the lists among `fields`, or in objects among them."""
        for value in fields.values():
            if type(value) is dict and depth:
                yield from self._listed(value, depth - 1)
            for entry in value if type(value) is list else ():
                if isinstance(entry, dict) and not self._document_keys.isdisjoint(entry):
                    document = self.document(entry)
                    if document.owner or document.text:
                        yield document

    def _extract(self, value: object, pieces: list[Piece], records: bool, depth: int) -> object:
        """Moves the messages and records in `value` to `pieces`, and returns what remains."""
        if depth > _MAX_DEPTH:
            return value
        if isinstance(value, list):
            if len(value) == 2 and is_user(value[0]) and isinstance(value[1], str):
                pieces.append(Piece(value[1], from_user=True, is_message=True))
                return None
            rest = (self._extract(entry, pieces, records, depth + 1) for entry in value)
            return [entry for entry in rest if entry]
        if isinstance(value, str) and records and depth and self._mentions_record(value):
            inner = parsed(value)
            return value if inner is value else self._extract(inner, pieces, records, depth + 1)
        if not isinstance(value, dict):
            return value
        if (role := _role(value)) and not (records and _first_id(value, self._owner_keys)):
            self._body(value, pieces, is_user(role), records, depth)
            return None
        if records and (record := self._record(value, value)):
            pieces.append(record)
            return None
        fields = ((k, self._extract(v, pieces, records, depth + 1)) for k, v in value.items())
        return {key: field for key, field in fields if field}

    def _body(
        self, body: object, pieces: list[Piece], from_user: bool, records: bool, depth: int
    ) -> None:
        if depth > _MAX_DEPTH or not body:
            return
        if isinstance(body, list):
            for part in body:
                self._body(part, pieces, from_user, records, depth + 1)
        elif isinstance(body, dict) and (keys := [key for key in _BODY_KEYS if body.get(key)]):
            # Some APIs send a tool's result back in a message whose role is "user".
            typed = from_user and body.get("type") != "tool_result"
            for key in keys:
                part = as_text(body[key]) if key in _OPAQUE_KEYS else body[key]
                self._body(part, pieces, typed and key not in _TOOL_PARTS, records, depth + 1)
        elif isinstance(body, str) and records and self._mentions_record(body):
            pieces += self.split(body, records=True)
        elif isinstance(body, str):
            pieces.append(Piece(body, from_user=from_user, is_message=True))


def _role(fields: dict[str, Any]) -> str | None:
    """The role of a chat message. A record that merely has a `role` is not one."""
    if "content" not in fields and "parts" not in fields and "tool_calls" not in fields:
        return None
    role, kind = fields.get("role"), fields.get("type")
    if isinstance(role, str):
        return role
    return kind if isinstance(kind, str) and kind in _MESSAGE_TYPES else None


def _first_id(fields: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    for key in keys:
        value = fields.get(key)
        if value is not None and isinstance(value, _SCALARS) and (found := as_id(value)):
            return found
    return None
