"""The texts and items that passed through one span, in its attributes and its events."""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.model.facts import Digest, Passage, Role, Unread
from leakline.model.masks import is_mask
from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.conventions import EventShape, Speaker, built_in
from leakline.sources.traces.dialects import Dialects, Layout, Message
from leakline.sources.traces.encodings import is_cut_json, parsed, unquoted, without_media
from leakline.sources.traces.payloads import Payload, Payloads, Place
from leakline.sources.traces.records import Piece, Records

Placed: TypeAlias = tuple[str, Piece]
"""A piece and the field that it stood in."""

_RETURNS_RECORDS = frozenset({"TOOL", "RETRIEVER"})
_SEARCHES = frozenset({"RETRIEVER", "RERANKER"})
NEEDS_CONTENT = frozenset({"LLM", *_RETURNS_RECORDS, *_SEARCHES})
"""The kinds of span that cannot be judged in full without their content."""
_ROLE_IN_PROMPT: dict[Speaker | None, Role] = {
    "user": "history",
    "assistant": "past_answer",
    "tool": "past_result",
    "call": "arguments",
    "system": "prompt",
}
_LONGEST_RECEIPT = 200
_LONG_TEXT, _LONG_TEXT_WORDS = 80, 12
"""A full sentence. Model names, URLs, user agents and most labels have fewer words."""


class Content(Struct, frozen=True, gc=False):
    passages: tuple[Passage, ...] = ()
    unread: Unread | None = None
    unknown: tuple[str, ...] = ()


class _Found(Struct, gc=False):
    """What has been gathered from one span so far."""

    kind: str | None
    inputs: list[Placed] = []
    outputs: list[Placed] = []
    documents: list[Placed] = []
    unknown: list[str] = []
    arguments: object = None
    """A tool's arguments, as they were given."""
    has_output: bool = False
    """An output was recorded, or an error in its place, even if it is empty."""
    unread: Unread | None = None


class Passages:
    """`digest` names a text and sees that it is fingerprinted. Without it, only items are kept."""

    def __init__(
        self,
        dialects: Dialects,
        records: Records,
        directory: Directory,
        digest: Callable[[str], Digest] | None,
    ) -> None:
        self._dialects = dialects
        self._records = records
        self._payloads = Payloads(built_in().messages, records)
        self._directory = directory
        self._digest = digest

    def of(self, span: RawSpan, layout: Layout, kind: str | None) -> Content:
        found = _Found(kind)
        if not span.log_record:  # whose attributes are also its event's
            self._read_attributes(span.attributes, layout, found)
        for position, event in enumerate(span.events):
            self._read_event(event, position, found)
        passages = self._passages(found)
        if not self._digest:
            return Content(passages)
        unknown = tuple(dict.fromkeys(found.unknown)) if found.unknown else ()
        return Content(passages, found.unread or ("absent" if _is_absent(found) else None), unknown)

    def _read_attributes(
        self, attributes: Mapping[str, Any], layout: Layout, found: _Found
    ) -> None:
        if layout.has_documents:
            self._read_documents(attributes, layout, found)
        if layout.outputs or layout.completion:
            self._read_outputs(attributes, layout, found)
        if not self._digest:
            return
        if layout.inputs or layout.prompt or layout.instructions:
            self._read_inputs(attributes, layout, found)
        if any(key.removesuffix("_ref") not in attributes for key in layout.references):
            found.unread = "elsewhere"
        found.unknown += unknown_texts(attributes, layout)

    def _read_documents(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        document = self._records.document
        for spread in layout.documents:
            fields = {field: attributes[key] for field, key in spread.keys.items()}
            found.documents.append((spread.field, document(fields)))
        for key in layout.document_lists:
            listed = parsed(attributes[key])
            if isinstance(listed, str) and is_cut_json(listed):
                found.unread = "cut"
            for index, entry in enumerate(listed if isinstance(listed, list) else [listed]):
                if isinstance(fields_or_text := parsed(entry), dict):
                    found.documents.append((_field(key, index), document(fields_or_text)))
                elif isinstance(entry, str):
                    found.documents.append((_field(key, index), Piece(unquoted(entry))))
        found.has_output = True

    def _read_inputs(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        payloads, inputs = self._payloads, found.inputs
        if found.kind in _RETURNS_RECORDS:
            for key in layout.inputs:
                found.arguments = found.arguments or attributes[key]
                _add(inputs, key, payloads.split(attributes[key], "arguments"), found)
            return
        for key in layout.instructions:
            _add(inputs, key, payloads.message(attributes[key], "system"), found, indexed=False)
        before = len(inputs)
        self._read_messages(attributes, layout.prompt, "system", inputs, found)
        # A model call's payload repeats its messages. Other spans list only the first of theirs.
        if found.kind != "LLM" or len(inputs) == before:
            place: Place = "request" if found.kind == "LLM" else "input"
            for key in layout.inputs:
                _add(inputs, key, payloads.split(attributes[key], place), found)

    def _read_outputs(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        found.has_output = True
        split, outputs = self._payloads.split, found.outputs
        if found.kind in _RETURNS_RECORDS or found.kind in _SEARCHES:
            for key in () if layout.documents else layout.outputs:
                if self._digest or self._records.may_be_in(attributes[key]):
                    _add(outputs, key, split(attributes[key], "result"), found)
        elif self._digest:
            self._read_messages(attributes, layout.completion, "assistant", outputs, found)
            if found.kind != "LLM" or not any(piece.speaker != "call" for _, piece in outputs):
                place: Place = "response" if found.kind == "LLM" else "output"
                for key in layout.outputs:
                    _add(outputs, key, split(attributes[key], place), found)

    def _read_messages(
        self,
        attributes: Mapping[str, Any],
        messages: Iterable[Message],
        default: Speaker,
        into: list[Placed],
        found: _Found,
    ) -> None:
        payloads = self._payloads
        for message in messages:
            speaker = payloads.speaker(attributes[message.role]) if message.role else default
            for key in message.contents:
                whole = parsed(attributes[key]) if key == message.field else None
                body = whole if isinstance(whole, dict) and "role" in whole else attributes[key]
                _add(into, message.field, payloads.message(body, speaker), found, False)
            for key in message.calls:
                _add(into, message.field, payloads.message(attributes[key], "call"), found, False)

    def _read_event(self, event: SpanEvent, position: int, found: _Found) -> None:
        attributes = event.attributes
        shape = self._dialects.events.get(event.name)
        if shape is None:
            found.has_output |= event.name == "exception"
            self._read_attributes(attributes, self._dialects.layout((*attributes,)), found)
        elif shape.holds == "document":
            fields = {key.removeprefix(shape.prefix): value for key, value in attributes.items()}
            found.documents.append((_field(event.name, position), self._records.document(fields)))
        elif self._digest or (shape.holds == "output" and found.kind in _RETURNS_RECORDS):
            self._read_message_event(attributes, shape, _field(event.name, position), found)

    def _read_message_event(
        self, message: Mapping[str, Any], shape: EventShape, field: str, found: _Found
    ) -> None:
        speaker, is_output = shape.speaker, shape.holds == "output"
        found.has_output |= is_output
        if found.kind in _RETURNS_RECORDS:  # Strands reuses a model's events for a tool
            speaker = "tool" if is_output else "call"
            if not is_output:
                found.arguments = found.arguments or message.get("content")
        payload = self._payloads.message(message, speaker)
        _add(found.outputs if is_output else found.inputs, field, payload, found, indexed=False)

    def _passages(self, found: _Found) -> tuple[Passage, ...]:
        kind = found.kind
        returns = kind in _RETURNS_RECORDS or kind in _SEARCHES
        entries: list[tuple[Role, str, Piece]] = [("document", *at) for at in found.documents]
        if returns:
            entries += self._results(found)
            entries += (("arguments", *at) for at in found.inputs)
        else:
            entries += _prompt(found.inputs, kind)
            entries += ((_output_role(at[1], kind), *at) for at in found.outputs)
        digest, principal = self._digest, self._directory.principal
        distinct: dict[object, Passage] = {}
        for role, field, piece in entries:
            text = piece.text if digest else None
            if text and is_mask(text):
                text, found.unread = None, found.unread or "hidden"
            if text and role in ("answer", "past_answer"):
                text = text.rstrip()  # Strands ends an agent's answer with a newline of its own
            named = digest(text) if digest and text and (text := without_media(text)) else None
            owner = piece.owner and principal(piece.owner)
            key = role, named, piece.item_id, owner, piece.scope
            if (named or piece.item_id or owner) and key not in distinct:
                written = role == "document" and kind == "MEMORY_WRITE"
                distinct[key] = Passage(*key, written, field)
        return tuple(distinct.values())

    def _results(self, found: _Found) -> Iterable[tuple[Role, str, Piece]]:
        """A tool that was asked about one owner returns that owner's record."""
        owner, alone = None, False
        if self._digest and found.arguments and not any(p.owner for _, p in found.outputs):
            owner, alone = self._asked_about(found.arguments)
        for field, piece in found.outputs:
            # Only a structured reply is a record: "Error: not allowed" is nobody's. And with more
            # arguments it may be a search, whose results can be anyone's to read.
            text = piece.text or ""
            if owner and alone and (piece.enclosed or isinstance(parsed(text), dict)):
                yield "result", field, structs.replace(piece, owner=owner)
                continue
            yield "result", field, piece
            if owner and owner in text and len(text) <= _LONGEST_RECEIPT:
                codes = " ".join(word for word in text.split() if not word.isalpha())
                yield "receipt", field, Piece(codes, owner=owner)

    def _asked_about(self, arguments: object) -> tuple[str | None, bool]:
        """The owner that a tool's arguments name, and whether that is all it was given."""
        given = parsed(arguments) if self._records.may_be_in(arguments) else None
        if isinstance(given, dict) and not given.get("args"):
            given = given.get("kwargs", given)
        if not isinstance(given, dict):
            return None, False
        return self._records.owner(given), len(given) == 1


def unknown_texts(attributes: Mapping[str, Any], layout: Layout) -> list[str]:
    """The attributes of no known convention that hold long text."""
    return [
        key
        for key in layout.unknown
        if type(value := attributes[key]) is not int and _is_long_text(value)
    ]


def _is_long_text(value: object) -> bool:
    if isinstance(value, str):
        if len(value) < _LONG_TEXT:
            return False
        # Chinese, Japanese and Thai put no spaces between words.
        return value.count(" ") >= _LONG_TEXT_WORDS or not value.isascii()
    if isinstance(value, dict):
        return any(map(_is_long_text, value.values()))
    return isinstance(value, list) and any(map(_is_long_text, value))


@lru_cache(maxsize=4096)
def _field(name: str, index: int | None) -> str:
    return sys.intern(name if index is None else f"{name}.{index}")


def _add(
    into: list[Placed], name: str, payload: Payload, found: _Found, indexed: bool = True
) -> None:
    if payload.cut:
        found.unread = "cut"
    for piece in payload.pieces:
        into.append((_field(name, piece.index) if indexed else name, piece))


def _prompt(inputs: list[Placed], kind: str | None) -> list[tuple[Role, str, Piece]]:
    """Only the last text in the user's role can be what the caller has just typed."""
    newest = next((at for at in reversed(inputs) if at[1].speaker == "user"), None)
    typed: Role = "user" if kind == "LLM" else "input"
    other: Role = "prompt" if kind == "LLM" or newest else "input"
    return [
        (typed if at is newest else _ROLE_IN_PROMPT.get(at[1].speaker, other), *at) for at in inputs
    ]


def _output_role(piece: Piece, kind: str | None) -> Role:
    if piece.owner or piece.item_id:
        return "result"
    return "arguments" if piece.speaker == "call" and kind == "LLM" else "answer"


def _is_absent(found: _Found) -> bool:
    """Whether a step lacks the side on which another user's data would show."""
    if found.kind == "LLM":
        return not found.inputs
    if found.kind in _SEARCHES:  # a search that found nothing records only its query
        return not (found.has_output or found.documents or found.inputs)
    return found.kind == "TOOL" and not (found.has_output or found.documents)
