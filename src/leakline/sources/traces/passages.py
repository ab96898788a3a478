"""The texts and items that passed through one span, in its attributes and its events."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.model.facts import Digest, Passage, Role, Unread
from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.conventions import EventShape, Speaker, built_in
from leakline.sources.traces.dialects import Dialects, Layout
from leakline.sources.traces.encodings import is_cut_json, parsed, unquoted
from leakline.sources.traces.payloads import Payload, Payloads, Place
from leakline.sources.traces.records import Piece, Records
from leakline.sources.traces.values import Entries, Entry, Placed, Values, field

_SEARCHES = frozenset({"RETRIEVER", "RERANKER"})
RETURNS_RECORDS = _SEARCHES | {"TOOL"}
NEEDS_CONTENT = RETURNS_RECORDS | {"LLM"}
"""The kinds of span that cannot be judged in full without their content."""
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
    inputs: list[Entry] = []
    outputs: list[Entry] = []
    documents: list[Placed] = []
    results: list[Placed] = []
    unknown: list[str] = []
    arguments: object = None
    """A tool's arguments, as they were given."""
    has_output: bool = False
    """An output was recorded, or an error in its place, even if it is empty."""
    unread: Unread | None = None

    def add(self, into: list[Entry], read: Entries) -> None:
        into += read.entries
        self.unread = self.unread or read.unread

    def add_results(self, name: str, payload: Payload) -> None:
        self.results += (("result", name, piece) for piece in payload.pieces)
        if payload.cut:
            self.unread = "cut"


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
        self._values = Values(self._payloads, directory, digest)
        self._digest = digest

    def forget(self) -> None:
        self._values.forget()

    def of(self, span: RawSpan, layout: Layout, kind: str | None) -> Content:
        found = _Found(kind)
        if not span.log_record:  # whose attributes are also its events'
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
        for key in layout.references:
            if key.removesuffix("_ref") not in attributes:
                found.unread = "elsewhere"
        if layout.unknown:
            found.unknown += _unknown_texts(attributes, layout)

    def _read_documents(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        document = self._records.document
        for spread in layout.documents:
            fields = {name: attributes[key] for name, key in spread.keys.items()}
            found.documents.append(("document", spread.field, document(fields)))
        for key in layout.document_lists:
            self._read_document_list(attributes[key], key, found)
        found.has_output = True

    def _read_document_list(self, value: object, name: str, found: _Found) -> None:
        listed = parsed(value)
        if isinstance(listed, str) and is_cut_json(listed):
            found.unread = "cut"
        for index, entry in enumerate(listed if isinstance(listed, list) else [listed]):
            if isinstance(given := parsed(entry), dict):
                piece = self._records.document(given)
            else:
                piece = Piece(unquoted(entry) if isinstance(entry, str) else None)
            found.documents.append(("document", field(name, index), piece))

    def _read_inputs(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        read, inputs, place = self._values.read, found.inputs, _input_place(found.kind)
        for key in layout.instructions:
            found.add(inputs, read(attributes[key], key, place, "system"))
        if place == "arguments":
            found.arguments = found.arguments or (layout.inputs and attributes[layout.inputs[0]])
        # A model call's payload repeats its messages, so one of the two will do. Other spans list
        # only the first of theirs.
        listed = layout.prompt if place != "arguments" else None
        before = len(inputs)
        if listed and not (place == "request" and listed.has_holes):
            found.add(inputs, self._values.messages(attributes, listed, place))
            if place == "request" and len(inputs) > before:
                return
            listed = None
        for key in layout.inputs:
            found.add(inputs, read(attributes[key], key, place, None))
        if listed and not any(passage.role == "history" for _, passage in inputs[before:]):
            found.add(inputs, self._values.messages(attributes, listed, place))

    def _read_outputs(self, attributes: Mapping[str, Any], layout: Layout, found: _Found) -> None:
        found.has_output = True
        if found.kind in RETURNS_RECORDS:
            for key in () if layout.documents else layout.outputs:
                if self._digest or self._records.may_be_in(attributes[key]):
                    found.add_results(key, self._payloads.split(attributes[key], "result"))
        elif self._digest:
            place: Place = "response" if found.kind == "LLM" else "output"
            if layout.completion:
                found.add(
                    found.outputs, self._values.messages(attributes, layout.completion, place)
                )
            if place != "response" or not found.outputs:
                for key in layout.outputs:
                    found.add(found.outputs, self._values.read(attributes[key], key, place, None))

    def _read_event(self, event: SpanEvent, position: int, found: _Found) -> None:
        attributes, name = event.attributes, field(event.name, position)
        shape = self._dialects.events.get(event.name)
        if shape is None:
            found.has_output |= event.name == "exception"
            self._read_attributes(attributes, self._dialects.layout((*attributes,)), found)
        elif shape.list_key:
            self._read_document_list(attributes.get(shape.list_key), event.name, found)
        elif shape.holds == "document":
            fields = {key.removeprefix(shape.prefix): value for key, value in attributes.items()}
            found.documents.append(("document", name, self._records.document(fields)))
        else:
            self._read_message_event(attributes, shape, name, found)

    def _read_message_event(
        self, message: Mapping[str, Any], shape: EventShape, name: str, found: _Found
    ) -> None:
        is_output, is_tool = shape.holds == "output", found.kind in RETURNS_RECORDS
        found.has_output |= is_output
        body = message["content"] if message.keys() == {"content"} else message
        if is_output and is_tool:
            found.add_results(name, self._payloads.message(body, "tool"))
        elif not self._digest:
            return
        elif is_output:
            place: Place = "response" if found.kind == "LLM" else "output"
            found.add(found.outputs, self._values.read(body, name, place, shape.speaker))
        else:
            speaker: Speaker = shape.speaker
            if is_tool:  # Strands gives a tool's arguments as a tool message
                speaker, found.arguments = "call", found.arguments or message.get("content")
            found.add(
                found.inputs, self._values.read(body, name, _input_place(found.kind), speaker)
            )

    def _passages(self, found: _Found) -> tuple[Passage, ...]:
        entries: list[Entry] = []
        if found.documents:
            written = found.kind == "MEMORY_WRITE"
            found.add(entries, self._values.entries(found.documents, written=written))
        if found.results:
            found.add(entries, self._values.entries(self._results(found)))
        entries += _with_newest(found.inputs, "user" if found.kind == "LLM" else "input")
        entries += found.outputs
        return tuple(dict(entries).values())

    def _results(self, found: _Found) -> Iterator[Placed]:
        """A tool that was asked about one owner returns that owner's record."""
        owner, alone = None, False
        if self._digest and found.arguments and not any(p.owner for *_, p in found.results):
            owner, alone = self._asked_about(found.arguments)
        for _, name, piece in found.results:
            # Only a structured reply is a record: "Error: not allowed" is nobody's. And with more
            # arguments it may be a search, whose results can be anyone's to read.
            text = piece.text or ""
            if owner and alone and any(type(parsed(v)) is dict for v in (piece.whole, text)):
                yield "result", name, structs.replace(piece, owner=owner)
                continue
            yield "result", name, piece
            if owner and owner in text and len(text) <= _LONGEST_RECEIPT:
                codes = " ".join(word for word in text.split() if not word.isalpha())
                yield "receipt", name, Piece(codes, owner=owner)

    def _asked_about(self, arguments: object) -> tuple[str | None, bool]:
        """The owner that a tool's arguments name, and whether that is all it was given."""
        given = parsed(arguments) if self._records.may_be_in(arguments) else None
        if isinstance(given, dict) and not given.get("args"):
            given = given.get("kwargs", given)
        if not isinstance(given, dict):
            return None, False
        return self._records.owner(given), len(given) == 1


def _input_place(kind: str | None) -> Place:
    return "request" if kind == "LLM" else "arguments" if kind in RETURNS_RECORDS else "input"


def _with_newest(inputs: list[Entry], typed: Role) -> list[Entry]:
    """Only the last text in the user's role can be what the caller has just typed."""
    for at in range(len(inputs) - 1, -1, -1):
        if inputs[at][1].role == "history":
            if typed == "input":
                inputs = [_as(e[1], "prompt") if e[1].role == "input" else e for e in inputs]
            first, whole = at, inputs[at][1].part_of
            while whole and first and inputs[first - 1][1].part_of == whole:
                first -= 1  # to the first section of a transcript
            inputs[first : at + 1] = [_as(passage, typed) for _, passage in inputs[first : at + 1]]
            break
    return inputs


def _as(passage: Passage, role: Role) -> Entry:
    return (role, passage.text), structs.replace(passage, role=role)


def _is_absent(found: _Found) -> bool:
    """Whether a step lacks the side on which another user's data would show."""
    if found.kind == "LLM":
        return not found.inputs
    if found.kind in _SEARCHES:  # a search that found nothing records only its query
        return not (found.has_output or found.documents or found.inputs)
    return found.kind == "TOOL" and not (found.has_output or found.documents)


def _unknown_texts(attributes: Mapping[str, Any], layout: Layout) -> list[str]:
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
