"""The texts and items that passed through one span."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import structs

from leakline.config.directory import Directory
from leakline.model.facts import Digest, Passage, Role
from leakline.model.observations import RawSpan
from leakline.sources.traces.dialects import Layout, Message
from leakline.sources.traces.payloads import Payloads, Piece, as_text, is_user, parsed

_RETURNS_RECORDS = frozenset({"TOOL", "RETRIEVER"})
_REDACTED = "__REDACTED__"
"""What OpenInference exports in place of content that it was told to hide."""
_LONGEST_RECEIPT = 200
_VECTOR_HIT = "db.query.result."


class Passages:
    """`digest` names a text and sees that it is fingerprinted. Without it, only items are kept."""

    def __init__(
        self, payloads: Payloads, directory: Directory, digest: Callable[[str], Digest] | None
    ) -> None:
        self._payloads = payloads
        self._directory = directory
        self._digest = digest

    def of(self, span: RawSpan, layout: Layout, kind: str | None) -> tuple[Passage, ...]:
        if not (span.events or layout.has_documents) and not (
            layout.has_content if self._digest else layout.outputs and kind in _RETURNS_RECORDS
        ):
            return ()
        attributes = span.attributes
        written = kind == "MEMORY_WRITE"
        documents = self._documents(span, layout)
        found = [self._passage("document", piece, written) for piece in documents]
        if kind in _RETURNS_RECORDS and not layout.documents:
            found += self._results(attributes, layout)
        if self._digest:
            found += self._inputs(attributes, layout, kind)
            if kind not in _RETURNS_RECORDS:
                found += self._answers(attributes, layout, kind)
        return tuple(p for p in dict.fromkeys(found) if p.text or p.item_id or p.owner)

    def _passage(self, role: Role, piece: Piece, written: bool = False) -> Passage:
        text = piece.text
        digest = self._digest(text) if self._digest and text and text != _REDACTED else None
        owner = piece.owner and self._directory.principal(piece.owner)
        return Passage(role, digest, piece.item_id, owner, piece.scope, written)

    def _documents(self, span: RawSpan, layout: Layout) -> Iterator[Piece]:
        attributes, document = span.attributes, self._payloads.document
        for fields in layout.documents:
            yield document({field: attributes[key] for field, key in fields.items()})
        for key in layout.document_lists:
            if isinstance(entries := parsed(attributes[key]), list):
                yield from (document(e) for e in map(parsed, entries) if isinstance(e, dict))
        for event in span.events:
            hit = {
                key.removeprefix(_VECTOR_HIT): value
                for key, value in event.attributes.items()
                if key.startswith(_VECTOR_HIT)
            }
            if hit:
                yield document(hit)

    def _results(self, attributes: Mapping[str, Any], layout: Layout) -> Iterator[Passage]:
        payloads = self._payloads
        pieces = [
            piece
            for key in layout.outputs
            if self._digest or payloads.may_hold_record(attributes[key])
            for piece in payloads.split(attributes[key], records=True)
        ]
        owner, alone = None, False
        if self._digest and layout.inputs and not any(piece.owner for piece in pieces):
            owner, alone = payloads.asked_about(attributes[layout.inputs[0]])
        for piece in pieces:
            # Only a structured reply is a record: "Error: not allowed" is nobody's. And with more
            # arguments it may be a search, whose results can be anyone's to read.
            if owner and alone and isinstance(parsed(piece.text), dict):
                yield self._passage("result", structs.replace(piece, owner=owner))
                continue
            yield self._passage("result", piece)
            text = piece.text or ""
            if owner and owner in text and len(text) <= _LONGEST_RECEIPT:
                codes = " ".join(word for word in text.split() if not word.isalpha())
                yield self._passage("receipt", Piece(codes, owner=owner))

    def _inputs(
        self, attributes: Mapping[str, Any], layout: Layout, kind: str | None
    ) -> list[Passage]:
        if kind in _RETURNS_RECORDS:
            texts = (as_text(attributes[key]) for key in layout.inputs)
            return [self._passage("arguments", Piece(text)) for text in texts]
        pieces = self._pieces(attributes, layout.prompt, layout.inputs, kind)
        newest = next((piece for piece in reversed(pieces) if piece.from_user), None)
        return [self._passage(_input_role(piece, newest, kind), piece) for piece in pieces]

    def _answers(
        self, attributes: Mapping[str, Any], layout: Layout, kind: str | None
    ) -> list[Passage]:
        pieces = self._pieces(attributes, layout.completion, layout.outputs, kind)
        return [self._passage("answer", piece) for piece in pieces]

    def _pieces(
        self,
        attributes: Mapping[str, Any],
        messages: tuple[Message, ...],
        payloads: tuple[str, ...],
        kind: str | None,
    ) -> list[Piece]:
        pieces = [
            Piece(as_text(attributes[key]), is_user(attributes.get(message.role or "")), True)
            for message in messages
            for key in message.contents
        ]
        # A model call's payload repeats its messages. Other spans list only the first of theirs.
        if kind != "LLM" or not pieces:
            for key in payloads:
                pieces += self._payloads.split(attributes[key], records=False)
        return pieces


def _input_role(piece: Piece, newest: Piece | None, kind: str | None) -> Role:
    """`newest` is the last of the span's messages in the user's role."""
    if piece is newest:
        return "user" if kind == "LLM" else "input"
    if piece.from_user:
        return "history"
    return "prompt" if kind == "LLM" or newest or piece.is_message else "input"
