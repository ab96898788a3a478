"""Documents and records: the values that may name an item and its owner."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from leakline.config.namespaces import Layout
from leakline.model.access import OWNER, Readers
from leakline.sources.files.access_lists import access_list
from leakline.sources.files.values import as_id
from leakline.sources.traces.conventions import Speaker
from leakline.sources.traces.encodings import as_text, parsed

_CONTENT_KEYS = ("page_content", "content", "memory", "text", "document", "fact", "value")
_ID_KEYS = ("id", "memory_id", "document_id", "doc_id")
_LIST_KEYS = ("allowed_users", "allowed_groups", "allowed_roles", "acl")
"""Enough for a tool's result to be searched for documents, though none names an owner."""
_SCALARS = (str, int, float)
_ENVELOPE_DEPTH = 1
_OBJECT_OPENING = re.compile(r'\{\s*"')
_MOST_FALSE_OPENINGS = 64
"""Each may cost a pass over the rest of the text."""
_decode_at = json.JSONDecoder().raw_decode


class Piece(Struct, frozen=True, gc=False):
    """One text or item out of an attribute's value."""

    text: str | None
    speaker: Speaker | None = None
    """None outside a chat message."""
    index: int | None = None
    """Which of the value's messages or documents it is from."""
    item_id: str | None = None
    owner: str | None = None
    scope: str | None = None
    whole: str | None = None
    """The value that it was taken out of, if that held no messages: {"result": "..."}, say."""
    readers: Readers | None = None


class Records:
    def __init__(
        self,
        owner_keys: Sequence[str],
        namespaces: Layout,
        reader_keys: Sequence[str] = (),
        user_keys: Sequence[str] = (),
    ) -> None:
        """`user_keys` name the user who owns a record, where `owner_keys` name their tenant."""
        self._reader_keys = reader_keys
        self._user_keys = user_keys
        self._owner_keys = owner_keys
        self._namespaces = namespaces
        self._document_keys = frozenset({*owner_keys, *_CONTENT_KEYS, "metadata"})
        keys = "|".join(
            map(re.escape, [*owner_keys, *_LIST_KEYS, *reader_keys, "namespace", "page_content"])
        )
        self._in_json = re.compile(rf'"(?:{keys})\\*"').search
        self._in_python = re.compile(rf"'(?:{keys})\\*':|\bpage_content=").search

    def may_be_in(self, value: object) -> bool:
        """A quick test that spares most texts from being parsed."""
        if not isinstance(value, str):
            return True
        return bool(
            self._in_json(value) or (("':" in value or "='" in value) and self._in_python(value))
        )

    def owner(self, fields: Mapping[str, Any]) -> str | None:
        return _first_id(fields, self._owner_keys)

    def document(self, fields: Mapping[str, Any]) -> Piece:
        """A retrieved document, whose owner may be among its fields or in its metadata."""
        if isinstance(entity := parsed(fields.get("entity")), dict):  # a hit from Milvus
            fields = {**entity, **fields}
        metadata = parsed(fields.get("metadata"))
        labels = {**fields, **metadata} if isinstance(metadata, dict) else fields
        content = next((fields[key] for key in _CONTENT_KEYS if fields.get(key)), None)
        return Piece(
            as_text(content),
            item_id=_first_id(fields, _ID_KEYS),
            owner=self.owner(labels),
            scope=_first_id(labels, ("scope", "visibility")),
            readers=self._readers(labels),
        )

    def _readers(self, labels: Mapping[str, Any]) -> Readers | None:
        readers = access_list(labels, self._reader_keys)
        user = _first_id(labels, self._user_keys) if readers else None
        return (*readers, OWNER + user) if readers and user else readers

    def record(self, fields: dict[str, Any], whole: object) -> Piece | None:
        """The record that an object is, if any. One with no content field has `whole` as text."""
        namespace = fields.get("namespace")
        if isinstance(namespace, list) and len(namespace) > 1 and "key" in fields:
            return self._langgraph_item(tuple(map(str, namespace)), fields)
        if self._document_keys.isdisjoint(fields):
            return None
        found = self.document(fields)
        if (
            found.owner is None
            and "page_content" not in fields
            and not (found.readers and found.text)
        ):
            return None
        inner = self._listed(fields, _ENVELOPE_DEPTH)
        if any(found.text is None or (each.text and each.owner) for each in inner):
            return None  # an envelope that echoes who asked; its records speak for themselves
        return found if found.text else structs.replace(found, text=as_text(whole))

    def quoted_in(self, text: str) -> Iterator[str]:
        """The JSON objects that may hold records in a text, such as a filled prompt template."""
        at, failures = 0, 0
        while failures < _MOST_FALSE_OPENINGS and (opening := _OBJECT_OPENING.search(text, at)):
            try:
                at = _decode_at(text, opening.start())[1]
            except (ValueError, RecursionError):
                at, failures = opening.end(), failures + 1
            else:
                if self.may_be_in(quoted := text[opening.start() : at]):
                    yield quoted

    def _langgraph_item(self, namespace: tuple[str, ...], fields: dict[str, Any]) -> Piece:
        return Piece(
            as_text(fields.get("value")),
            item_id="/".join((*namespace, str(fields["key"]))),
            owner=self._namespaces.likely_owner(namespace),
        )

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


def _first_id(fields: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    for key in keys:
        value = fields.get(key)
        if value is not None and isinstance(value, _SCALARS) and (found := as_id(value)):
            return found
    return None
