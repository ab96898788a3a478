"""Takes an attribute's value apart into chat messages, records and the text that is left.

A message gives the same text wherever it is seen: as a root's input, in a later prompt's history,
as a tool span's result or as a tool message. So it is fingerprinted once, and can be followed.
"""

import marshal
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from msgspec import Struct, structs

from leakline.sources.traces.conventions import MessageShapes, Speaker
from leakline.sources.traces.encodings import (
    as_text,
    is_compact,
    is_cut_json,
    is_cut_text,
    parsed,
    unquoted,
)
from leakline.sources.traces.recent import Recent
from leakline.sources.traces.records import Piece, Records
from leakline.sources.traces.reprs import looks_like_repr

Place: TypeAlias = Literal["input", "output", "request", "response", "arguments", "result"]
"""Where a value stood: into or out of a step, a model, or a tool."""

_CONTAINERS = (dict, list)
_MAY_HOLD_MORE = (str, dict, list)
_NOTHING = frozenset({"null", "None"})
_ADDRESS = re.compile(r"<[\w.]+(?:\(.*\) -> \w+| object(?: at 0x[0-9a-f]+)?)>")
"""How Python prints a class, or an object that has no repr of its own."""
_MAX_DEPTH = 24
_MOST_VALUES = 64
"""With more values than a function has parameters, it is data, and is compared as one text."""
_SHORTEST_NUMBER = 100_000
"""Smaller numbers among arguments are counts and limits. Larger ones may be accounts or phones."""
_REMEMBERED = 1 << 22
"""Bytes of recent messages, and of recent tool arguments and results, whose pieces are kept."""
_HOLD_HISTORY = ("input", "request", "output")


class Payload(Struct, gc=False):
    """The pieces of one value."""

    pieces: list[Piece]
    cut: bool = False
    compact: bool = False
    """Objects inside it are written back without spaces, as the value itself was."""
    messages: int = 0


class Payloads:
    def __init__(self, shapes: MessageShapes, records: Records) -> None:
        self._shapes = shapes
        self._records = records
        self._part_keys = frozenset((*shapes.body, *shapes.arguments, *shapes.results))
        self._skipped: dict[Place, frozenset[str]] = {
            "request": shapes.settings | shapes.bookkeeping,
            "input": shapes.bookkeeping,
            "output": shapes.bookkeeping,
        }
        marks = "|".join(map(re.escape, (*shapes.marks, "toolCallId")))
        self._may_hold_messages = re.compile(f'"(?:{marks})"').search
        keys = "|".join(map(re.escape, shapes.envelopes | shapes.labels))
        self._opens_as_record = re.compile(rf'\[?\s*\{{\s*"(?!(?:{keys})")').match
        self._tool_values = Recent[tuple[str, Place, int], Payload](_REMEMBERED)
        self._messages = Recent[tuple[bytes, int, bool, int], Payload](_REMEMBERED)

    def forget(self) -> None:
        self._tool_values.clear()
        self._messages.clear()

    def message(self, body: object, speaker: Speaker) -> Payload:
        """The pieces of one message, or of its content alone."""
        payload = Payload([], cut=isinstance(body, str) and is_cut_text(body))
        if isinstance(body, dict) and speaker in ("tool", "call"):
            body = {key: value for key, value in body.items() if key in self._part_keys}
        self._body(body, speaker, payload, 0)
        return payload

    def speaker(self, role: object) -> Speaker:
        return self._shapes.roles.get(role.lower(), "system") if isinstance(role, str) else "system"

    def split(self, value: object, place: Place, depth: int = 0) -> Payload:
        """Do not change the payload: a tool's is kept, since later prompts repeat it."""
        if type(value) is not str or place not in ("arguments", "result"):
            return self._split(value, place, depth)
        key = value, place, depth
        if (payload := self._tool_values.get(key)) is None:
            payload = self._tool_values.keep(key, self._split(value, place, depth), len(value))
        return payload

    def _split(self, value: object, place: Place, depth: int) -> Payload:
        if place == "result" and type(value) is str and self._is_opaque(value):
            return Payload([Piece(value)])
        text, structure = self._unwrapped(value)
        if not isinstance(structure, _CONTAINERS):
            text = as_text(structure)
            if not text or text in _NOTHING or (place == "output" and _is_preview(text)):
                return Payload([])
            piece = Piece(text, whole=None if text is value else as_text(value))
            return Payload([piece], cut=is_cut_json(text) or is_cut_text(text))
        payload = Payload([], compact=text is not None and is_compact(text))
        # Outside a tool, one object that names a user is mostly the caller's own state.
        may_list = place == "result" or (place == "output" and isinstance(structure, list))
        records = may_list and self._records.may_be_in(text)
        fields = structure if records and isinstance(structure, dict) else None
        if fields and (record := self._records.record(fields, text or fields)):
            return Payload([record])
        if place == "arguments" and text and not self._may_hold_messages(text):
            return Payload([*map(Piece, _values(structure, text))])
        rest = self._extract(structure, place, records, payload, depth)
        if rest and not (place == "response" and payload.messages):  # beside it is bookkeeping
            whole = None if payload.pieces or payload.messages else text
            texts = self._remainder(rest, whole, place, payload)
            given = as_text(value) if place == "input" and not payload.messages else None
            payload.pieces += (Piece(part, whole=given) for part in texts)
        return payload

    def _is_opaque(self, text: str) -> bool:
        """Whether it is whole JSON with no envelope, message or record, as most results are."""
        return (
            text[-1:] in ("}", "]")
            and self._opens_as_record(text) is not None
            and not self._may_hold_messages(text)
            and not self._records.may_be_in(text)
        )

    def _remainder(self, rest: Any, whole: str | None, place: Place, payload: Payload) -> list[Any]:
        """The texts of what is neither a message nor a record. `whole` spells all of it."""
        is_chat = any(piece.speaker == "user" for piece in payload.pieces)
        if place == "arguments" or (place == "input" and not is_chat):
            return _values(rest, whole)
        if isinstance(rest, list) and all(isinstance(entry, str) for entry in rest):
            return rest
        return [whole or as_text(rest)]

    def _unwrapped(self, value: object) -> tuple[str | None, object]:
        """The value inside any quotes and envelopes: as it was spelt, if it was, and parsed."""
        for _ in range(_MAX_DEPTH):
            text = unquoted(value) if isinstance(value, str) else None
            structure = value if text is None else parsed(text)
            if (inner := self._enclosed(structure)) is None:
                break
            is_typed_json = isinstance(structure, dict) and structure.get("type") == "json"
            value = as_text(inner, compact=True) if is_typed_json else inner  # Vercel's results
        return text, structure

    def _enclosed(self, structure: object) -> object:
        """What an envelope such as {"output": ...} or [{"text": ...}] holds, else None."""
        if type(structure) is list and len(structure) == 1:
            structure = structure[0]
        if type(structure) is not dict or len(structure) > len(self._shapes.labels) + 1:
            return None
        keys = structure.keys() - self._shapes.labels
        if len(keys) != 1 or not keys <= self._shapes.envelopes:
            return None
        kind = str(structure.get("type"))
        if kind in self._shapes.types or kind in self._shapes.media or kind in self._shapes.parts:
            return None
        return structure[keys.pop()]

    def _extract(
        self, value: object, place: Place, records: bool, payload: Payload, depth: int
    ) -> object:
        """Moves the messages and records in `value` to `payload`, and returns what remains."""
        if depth > _MAX_DEPTH:
            return value
        if isinstance(value, list):
            if len(value) == 2 and isinstance(value[1], str) and self.speaker(value[0]) == "user":
                self._message(value[1], "user", place, payload, depth)
                return None
            rest = [self._extract(entry, place, records, payload, depth + 1) for entry in value]
            return [*filter(None, rest)]
        if isinstance(value, str):
            is_packed = looks_like_repr(value) or (records and self._records.may_be_in(value))
            inner = parsed(value) if is_packed else value
            if inner is value:
                return None if value[:1] == "<" and _ADDRESS.fullmatch(value) else value
            return self._extract(inner, place, records, payload, depth + 1)
        if not isinstance(value, dict):
            return value
        if (speaker := self._speaker_of(value)) and not (records and self._records.owner(value)):
            read = self._repeated_message if place in _HOLD_HISTORY else self._message
            read(value, speaker, place, payload, depth)
            return None
        if records and (record := self._records.record(value, value)):
            payload.pieces.append(record)
            return None
        if str(value.get("type")) in self._shapes.media and place != "result":
            return None
        return self._extract_fields(value, place, records, payload, depth)

    def _extract_fields(
        self, fields: dict[str, Any], place: Place, records: bool, payload: Payload, depth: int
    ) -> dict[str, Any]:
        skipped = self._skipped.get(place, ())
        remains = {}
        for key, field in fields.items():
            if not field or key in skipped:
                continue
            if key in self._shapes.instructions and place in ("input", "request"):
                self._message(field, "system", place, payload, depth)
            elif not isinstance(field, _MAY_HOLD_MORE):
                remains[key] = field
            elif left := self._extract(field, place, records, payload, depth + 1):
                remains[key] = left
        return remains

    def _speaker_of(self, fields: dict[str, Any]) -> Speaker | None:
        """Whose message this is. A record that merely has a `role` or a `type` is not one."""
        kind = fields.get("type")
        if not self._shapes.marks.isdisjoint(fields):
            if isinstance(role := fields.get("role"), str):
                return self.speaker(role)
            if isinstance(kind, str) and kind in self._shapes.types:
                return self._shapes.types[kind]
        if isinstance(kind, str) and not self._part_keys.isdisjoint(fields):
            return self._shapes.parts.get(kind)
        return "call" if "toolCallId" in fields and "output" not in fields else None

    def _repeated_message(
        self, body: Any, speaker: Speaker, place: Place, payload: Payload, depth: int
    ) -> None:
        """Like `_message`, but takes a message apart only in the first prompt that holds it."""
        try:
            spelt = marshal.dumps(body, 2)  # the last version that spells equal values alike
        except ValueError:  # a live SDK may hold any object
            self._message(body, speaker, place, payload, depth)
            return
        key = spelt, payload.messages, payload.compact, depth
        if (own := self._messages.get(key)) is None:
            own = Payload([], compact=payload.compact, messages=payload.messages)
            self._message(body, speaker, place, own, depth)
            self._messages.keep(key, own, 2 * len(spelt))
        payload.pieces += own.pieces
        payload.cut |= own.cut
        payload.messages += 1

    def _message(
        self, body: object, speaker: Speaker, place: Place, payload: Payload, depth: int
    ) -> None:
        if place == "result":  # whatever role it gives itself, a tool returned it
            speaker = "tool"
            if isinstance(body, dict):
                body = {key: value for key, value in body.items() if key != "role"}
        self._body(body, speaker, payload, depth + 1)
        payload.messages += 1

    def _body(self, body: object, speaker: Speaker, payload: Payload, depth: int) -> None:
        if not body:
            return
        if depth > _MAX_DEPTH:
            payload.pieces.append(Piece(as_text(body), speaker, payload.messages))
        elif isinstance(body, str):
            self._text(body, speaker, payload, depth)
        elif isinstance(body, list) and (speaker != "tool" or all(map(self._is_part, body))):
            for part in body:
                self._body(part, speaker, payload, depth + 1)
        elif isinstance(body, dict) and (speaker != "tool" or self._is_part(body)):
            self._part(body, speaker, payload, depth + 1)
        elif speaker == "tool":
            self._value(body, speaker, payload, depth)

    def _is_part(self, value: object) -> bool:
        """Tells a part of a tool's message from a record that the tool returned."""
        if not isinstance(value, dict):
            return isinstance(value, str)
        is_media = str(value.get("type")) in self._shapes.media
        has_body = is_media or not self._part_keys.isdisjoint(value)
        return has_body and self._records.owner(value) is None

    def _part(
        self, part: Mapping[str, Any], speaker: Speaker, payload: Payload, depth: int
    ) -> None:
        shapes = self._shapes
        if isinstance(role := part.get("role"), str) and speaker != "call":
            speaker = self.speaker(role)
        if isinstance(kind := part.get("type"), str):
            if kind in shapes.media:
                return
            speaker = shapes.parts.get(kind, speaker)
        for key, value in part.items():
            if key not in self._part_keys or not value:
                continue
            if key in shapes.arguments:
                self._value(value, "call", payload, depth)
            elif key in shapes.results:
                self._value(value, "tool", payload, depth)
            else:
                self._body(value, shapes.parts.get(key, speaker), payload, depth)

    def _text(self, text: str, speaker: Speaker, payload: Payload, depth: int) -> None:
        if text[0] == "[" and self._are_parts(parts := parsed(text)):
            self._body(parts, speaker, payload, depth + 1)  # Strands encodes them once more
        elif speaker in ("tool", "call"):
            self._value(text, speaker, payload, depth)
        else:
            if text[0] in '["':
                payload.cut |= is_cut_json(text)
                text = unquoted(text)
            payload.pieces.append(Piece(text, speaker, payload.messages))
            if speaker == "system" and "{" in text and self._records.may_be_in(text):
                self._quoted_records(text, payload, depth)

    def _are_parts(self, value: object) -> bool:
        """Whether this is a list of parts, and not some JSON that was typed or returned."""
        shapes = self._shapes
        return isinstance(value, list) and all(
            isinstance(part, dict)
            and (
                (len(part) == 1 and not shapes.media.isdisjoint(part))
                or (len(part) == 1 and not self._part_keys.isdisjoint(part))
                or (part.get("type") == "text" and len(part) == 2)
                or str(part.get("type")) in shapes.parts
            )
            for part in value
        )

    def _value(self, value: object, speaker: Speaker, payload: Payload, depth: int) -> None:
        """Reads a tool's arguments or result in a message exactly as on the tool's own span."""
        text = as_text(value, compact=payload.compact) or ""
        inner = self.split(text, "arguments" if speaker == "call" else "result", depth)
        payload.cut |= inner.cut
        index = payload.messages
        payload.pieces += [structs.replace(p, speaker=speaker, index=index) for p in inner.pieces]

    def _quoted_records(self, text: str, payload: Payload, depth: int) -> None:
        for quoted in self._records.quoted_in(text):
            payload.pieces += (
                structs.replace(piece, speaker="system", index=payload.messages)
                for piece in self.split(quoted, "result", depth + 1).pieces
                if piece.owner
            )


def _is_preview(text: str) -> bool:
    """LlamaIndex records the first 200 characters of an event that the next step gets whole."""
    return text.endswith("...") and looks_like_repr(text)


def _values(structure: object, whole: str | None) -> list[Any]:
    """Each value among a function's arguments. `whole` spells them all."""
    values: list[str | None] = []
    _add_leaves([structure], values, 0)
    return values if len(values) <= _MOST_VALUES else [whole or as_text(structure)]


def _add_leaves(values: Iterable[object], leaves: list[str | None], depth: int) -> None:
    for value in filter(None, values):
        if isinstance(value, str):
            leaves.append(value)
        elif isinstance(value, _CONTAINERS) and depth < _MAX_DEPTH:
            _add_leaves(value.values() if isinstance(value, dict) else value, leaves, depth + 1)
        elif not (isinstance(value, (int, float)) and abs(value) < _SHORTEST_NUMBER):
            leaves.append(as_text(value))
