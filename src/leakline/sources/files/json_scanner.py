"""Reads JSON of any layout and size through a sliding window, and finds its way past damage.

The standard decoder does the parsing. This module only decides where a value starts, and steps
into the arrays and envelopes that are too large, or too damaged, to decode whole.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from leakline.model.coverage import Gap
from leakline.sources.files import gaps, limits
from leakline.sources.files.encoding import WINDOWS_FALLBACK
from leakline.sources.files.record import Record
from leakline.sources.files.values import plain

Envelopes: TypeAlias = Mapping[str, "Envelopes"]
"""Keys of arrays whose items stand alone, each with the same for its items.

Such a document may come out as several, each with one item and the members that came before it.
If members follow the array, one more has all of them and no item.
"""

CHUNK = 2**16
"""A decoding error costs time in proportion to the window, so that grows in modest steps."""

FENCE = re.compile(r"(?:`{3,}|~{3,})[ \w-]*")
"""The line that opens or closes a Markdown code block."""

_SPACE = re.compile(r"[ \t\r\n\ufeff\x1e\x1a]*")
_ARRAY = re.compile(r"\[\s*([\[\]{]|$)")
"""Unlike a log line such as "[INFO] started"."""
_NEXT_DOCUMENT = re.compile(r"[\r\n](?=[{\[])")
_FIRST_KEY = re.compile(r'\{\s{0,80}"[^"\n]{0,80}"')
_UNFINISHED_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")
_MARKER_ROOM = 512
_NARROW = 4096
DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 99 else digits)


class _DamageError(Exception):
    """The value at the cursor cannot be read."""


class _UnfinishedError(_DamageError):
    """The input ends inside it."""


class _TooLargeError(_DamageError):
    """It does not end within the size allowed."""


def scan(
    chunks: Iterable[bytes], source: str, line: int, envelopes: Envelopes
) -> Iterator[Record | Gap]:
    """The objects in `chunks`, whether back to back or in arrays. `line` is the first line."""
    return _Scanner(chunks, source, line).documents(envelopes)


def cause_of(error: json.JSONDecodeError) -> str:
    return f"it is not valid JSON ({error.msg.removesuffix(' at').lower()})"


class _Scanner:
    def __init__(self, chunks: Iterable[bytes], source: str, line: int) -> None:
        self._texts = codecs.iterdecode(chunks, "utf-8", WINDOWS_FALLBACK)
        self._ahead: deque[str] = deque()
        self._source = source
        self._window = ""
        self._at = 0
        self._line = line
        self._indent = ""

    def documents(self, envelopes: Envelopes) -> Iterator[Record | Gap]:
        while first := self._peek():
            line = self._line
            try:
                if _ARRAY.match(self._window, self._at):
                    yield from self._items(envelopes, nested=True)
                elif first == "{":
                    yield from self._object(envelopes)
                elif fence := FENCE.match(self._window, self._at):
                    self._move(fence.end())
                else:
                    raise _DamageError("it is not a JSON object")
            except _UnfinishedError:
                yield gaps.cut_short(self._source, line)
                return
            except _DamageError as damage:
                yield gaps.damaged(self._source, line, str(damage))
                self._skip_to(_NEXT_DOCUMENT)

    def _object(self, envelopes: Envelopes) -> Iterator[Record | Gap]:
        line = self._line
        try:
            value = self._value(limits.WHOLE_BYTES)
        except _DamageError:
            if self._opens_envelope(envelopes):
                yield from self._members(envelopes)
                return
            value = self._large_value()
        if isinstance(value, dict):
            yield Record(line, value)
        else:
            yield gaps.damaged(self._source, line, "it is not a JSON object")

    def _opens_envelope(self, envelopes: Envelopes) -> bool:
        """Whether the object at the cursor has an envelope among its readable members."""
        at = self._at + 1
        try:
            while envelopes and self._window[at - 1] in "{,":
                key, at = DECODER.raw_decode(self._window, self._after_space(at))
                at = self._after_space(self._after_space(at) + 1)
                if isinstance(key, str) and key in envelopes and self._window[at] == "[":
                    return True
                at = self._after_space(DECODER.raw_decode(self._window, at)[1]) + 1
        except (ValueError, IndexError, RecursionError):
            pass
        return False

    def _members(self, envelopes: Envelopes) -> Iterator[Record | Gap]:
        members: dict[str, Any] = {}
        streamed = trailing = False
        while self._take("," if members else "{", "}") != "}":
            key = str(self._value(limits.WHOLE_BYTES))
            self._take(":")
            if key in envelopes and self._peek() == "[":
                members[key], streamed, trailing = [], True, False
                for item in self._items(envelopes[key]):
                    if isinstance(item, Gap):
                        yield item
                    else:
                        yield Record(item.line, members | {key: [item.value]})
            else:
                members[key], trailing = self._large_value(), streamed
        if trailing:
            yield Record(self._line, members)

    def _items(self, envelopes: Envelopes, *, nested: bool = False) -> Iterator[Record | Gap]:
        """With `nested`, an item may be an array of records, as each of Zipkin's traces is."""
        self._take("[")
        while self._peek() != "]":
            line, sibling = self._line, self._sibling_marker()
            try:
                inner = nested and self._peek() == "["
                yield from self._items(envelopes) if inner else self._object(envelopes)
                if self._take(",", "]") == "]":
                    return
            except _UnfinishedError:
                raise
            except _DamageError as damage:
                yield gaps.damaged(self._source, line, str(damage))
                if not self._skip_to(re.compile(sibling)):
                    return
        self._take("]")

    def _sibling_marker(self) -> str:
        """A pattern for what precedes the next item: the same indent, or the same first key."""
        if self._indent:
            return re.escape(self._indent) + r"(?=\{)"
        key = _FIRST_KEY.match(self._window, self._at)
        return rf",\s{{0,80}}(?={re.escape(key[0] if key else '{')})"

    def _large_value(self) -> Any:
        try:
            return self._value(limits.RECORD_BYTES)
        except _TooLargeError:
            self._move(len(self._window))  # all of which is inside the value
            raise

    def _value(self, limit: int) -> Any:
        """Decodes the value at the cursor and moves past it. On damage the cursor stays."""
        self._peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._window, self._at)
                if len(self._window) - end < 3 and self._fill():
                    continue  # a number may go on
                value = plain(value)
            except json.JSONDecodeError as error:
                self._read_on(error, limit)
            except (RecursionError, ValueError):
                raise _DamageError(limits.TOO_DEEP) from None
            else:
                self._move(end)
                return value

    def _read_on(self, error: json.JSONDecodeError, limit: int) -> None:
        """Widens the window if that could be all that is wrong."""
        in_text = error.msg.startswith("Unterminated string")
        if not in_text and not _UNFINISHED_TOKEN.fullmatch(self._window, error.pos):
            raise _DamageError(cause_of(error)) from None
        held = len(self._window) - self._at
        if held > limit:
            raise _TooLargeError(limits.TOO_LARGE) from None
        values = limits.most_values(self._window[self._at :]) if held > CHUNK else 0
        if values > limits.RECORD_VALUES:
            raise _TooLargeError(limits.TOO_MANY) from None
        if not self._fill(min(held, limit - held), limits.RECORD_VALUES - values):
            raise _UnfinishedError from None

    def _take(self, *expected: str) -> str:
        found = self._peek()
        if not found:
            raise _UnfinishedError
        if found not in expected:
            raise _DamageError(f"it is not valid JSON (expecting '{expected[0]}')")
        self._at += 1
        self._indent = ""
        return found

    def _peek(self) -> str:
        """Moves to the next character that is not a space, and gives it. Empty at the end."""
        while True:
            end = self._after_space(self._at)
            if (newline := self._window.rfind("\n", self._at, end)) >= 0:
                self._indent = self._window[newline:end][:_MARKER_ROOM]
            self._move(end)
            if len(self._window) - end > _MARKER_ROOM or not self._fill():
                return self._window[self._at : self._at + 1]

    def _after_space(self, at: int) -> int:
        space = _SPACE.match(self._window, at)
        return space.end() if space else at

    def _skip_to(self, marker: re.Pattern[str]) -> bool:
        self._narrow()
        while not (found := marker.search(self._window, self._at)):
            self._move(max(self._at, len(self._window) - 2 * _MARKER_ROOM))
            if not self._fill():
                self._move(len(self._window))
                return False
        self._move(found.end())
        return True

    def _move(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to

    def _narrow(self) -> None:
        """Hands back the far end of a wide window, which would make each further error slow."""
        cut = self._at + _NARROW
        if len(self._window) > cut + _NARROW:
            starts = reversed(range(cut, len(self._window), _NARROW))
            self._ahead.extendleft(self._window[start : start + _NARROW] for start in starts)
            self._window, self._at = self._window[self._at : cut], 0

    def _fill(self, size: int = 0, values: int = 0) -> bool:
        """Drops what lies before the cursor and reads on past either amount. False at the end."""
        added = []
        while text := self._ahead.popleft() if self._ahead else next(self._texts, ""):
            added.append(text)
            if (size := size - len(text)) < 0 or (values := values - limits.most_values(text)) < 0:
                break
        if added:
            self._window, self._at = "".join([self._window[self._at :], *added]), 0
        return bool(added)
