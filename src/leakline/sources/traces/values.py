"""Turns one attribute's value into passages, once: every prompt repeats the history before it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from operator import length_hint
from typing import Any, TypeAlias, get_args

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.model.facts import Digest, Passage, Role, Unread
from leakline.model.masks import is_mask
from leakline.sources.traces.conventions import Speaker
from leakline.sources.traces.dialects import Message, Messages
from leakline.sources.traces.encodings import is_cut_text, is_plain, without_media
from leakline.sources.traces.payloads import Payloads, Place
from leakline.sources.traces.recent import Recent
from leakline.sources.traces.records import Piece
from leakline.sources.traces.transcripts import is_transcript, sections

_ROLE_IN_PROMPT: dict[Speaker, Role] = {
    "user": "history",
    "assistant": "past_answer",
    "tool": "past_result",
    "call": "arguments",
    "system": "prompt",
}
_ANSWERS = ("answer", "past_answer")
_MAY_GROW = ("input", "history", "prompt")
"""The roles of a text that may be the whole conversation so far."""
_SHORTEST_PROSE = 5
"""Anything shorter may be "null" or "None"."""
_REMEMBERED = 1 << 22
"""Bytes that each of the caches of `Values` may take."""


Entry: TypeAlias = tuple[object, Passage]
"""A passage, after a key that is equal for passages that differ only in their field."""


class Entries(Struct, frozen=True, gc=False):
    entries: tuple[Entry, ...]
    unread: Unread | None


_NO_ENTRIES = Entries((), None)


class _Prompt(Struct, frozen=True, gc=False):
    """The messages that a conversation's latest prompt listed, and what was made of them."""

    messages: tuple[Message, ...]
    values: tuple[object, ...]
    read: Entries


_Prose: TypeAlias = tuple[Digest | None, Unread | None]
Placed: TypeAlias = tuple[Role, str, Piece]
"""A piece with its role and the field that it stood in."""


class Values:
    """`digest` names a text and sees that it is fingerprinted. Without it, only items are kept."""

    def __init__(
        self, payloads: Payloads, directory: Directory, digest: Callable[[str], Digest] | None
    ) -> None:
        self._payloads = payloads
        self._directory = directory
        self._digest = digest
        self._values = Recent[tuple[str, str, Place, Speaker | None], Entries](_REMEMBERED)
        self._pieces = Recent[tuple[Role, str, Piece, bool], Entries](_REMEMBERED)
        self._prompts = Recent[tuple[Place, str], _Prompt](_REMEMBERED)
        self._prose = Recent[str, _Prose](_REMEMBERED)

    def forget(self) -> None:
        """From now on, every text is given to `digest` again when it is next seen."""
        for cache in (self._values, self._pieces, self._prompts, self._prose):
            cache.clear()
        self._payloads.forget()

    def messages(self, attributes: Mapping[str, Any], listed: Messages, place: Place) -> Entries:
        """Messages that are spread over attributes. Only those new to a conversation are read."""
        values = listed.pick(attributes)
        opening = attributes[listed.opening] if listed.opening else None
        if type(opening) is not str:
            return self._messages(attributes, listed.messages, place, _NO_ENTRIES)
        known = self._prompts.get((place, opening))
        if (
            known
            and values[: len(known.values)] == known.values
            and listed.messages[: len(known.messages)] == known.messages
        ):
            read = self._messages(
                attributes, listed.messages[len(known.messages) :], place, known.read
            )
            added = values[len(known.values) :]
            values = known.values + added  # one copy of the older texts
        else:
            read, added = self._messages(attributes, listed.messages, place, _NO_ENTRIES), values
        size = sum(map(length_hint, added))
        self._prompts.keep((place, opening), _Prompt(listed.messages, values, read), size)
        return read

    def _messages(
        self,
        attributes: Mapping[str, Any],
        messages: Iterable[Message],
        place: Place,
        earlier: Entries,
    ) -> Entries:
        entries, unread = [*earlier.entries], earlier.unread
        default: Speaker = "system" if place in ("input", "request") else "assistant"
        for message in messages:
            name = message.field
            speaker = self._payloads.speaker(attributes[message.role]) if message.role else default
            for key in message.contents:
                is_whole = key == name  # the message itself, and not its content
                read = self.read(attributes[key], name, place, None if is_whole else speaker)
                entries += read.entries
                unread = unread or read.unread
            for key in message.calls:
                read = self.read(attributes[key], name, place, "call")
                entries += read.entries
                unread = unread or read.unread
        return Entries(tuple(entries), unread)

    def read(self, value: object, name: str, place: Place, speaker: Speaker | None) -> Entries:
        """With a `speaker`, the value is one message or its content. Otherwise it is anything."""
        if type(value) is not str:
            return self._read(value, name, place, speaker)
        if not value:
            return _NO_ENTRIES
        if (prose := self._read_prose(value, name, place, speaker)) is not None:
            return prose
        key = value, name, place, speaker
        if (known := self._values.get(key)) is None:
            known = self._values.keep(key, self._read(value, name, place, speaker), len(value))
        return known

    def entries(
        self, pieces: Iterable[Placed], *, written: bool = False, returned: bool = False
    ) -> Entries:
        """`written` and `returned` are as on a `Passage`."""
        entries: list[Entry] = []
        unread: Unread | None = None
        for role, field, piece in pieces:
            text = piece.text if self._digest else None
            if text and is_mask(text):
                text, unread = None, "hidden"
            elif text:
                # Strands ends an agent's answer with a newline that the model did not write.
                text = without_media(text.rstrip() if role in _ANSWERS else text)
            is_returned = returned and role not in ("answer", "result")
            if (
                text
                and role in _MAY_GROW
                and not (piece.item_id or piece.owner)
                and is_transcript(text)
            ):
                entries += self._sections(role, field, piece, text, is_returned)
            elif entry := self._entry(role, field, piece, text, written, is_returned):
                entries.append(entry)
        return Entries(tuple(entries), unread)

    def _sections(
        self, role: Role, field: str, piece: Piece, text: str, returned: bool
    ) -> Iterator[Entry]:
        """The field of a section says at which character it starts, as in "input.value[4096:]"."""
        whole = _digest_of(piece.whole or text)
        for start, section in sections(text):
            name = f"{field}[{start}:]" if start else field
            if entry := self._entry(role, name, Piece(section), section, False, returned):
                yield entry[0], structs.replace(entry[1], part_of=whole)

    def _entry(
        self, role: Role, field: str, piece: Piece, text: str | None, written: bool, returned: bool
    ) -> Entry | None:
        digest = self._digest(text) if self._digest and text else None
        owner = piece.owner and self._directory.principal(piece.owner)
        if not (digest or piece.item_id or owner):
            return None
        key = role, digest, piece.item_id, owner, piece.scope
        may_be_origin = digest and (role == "input" or owner)
        part_of = _digest_of(piece.whole) if may_be_origin and piece.whole else None
        passage = Passage(*key, written, sys.intern(field), piece.readers, returned, part_of)
        return (key, piece.readers) if piece.readers else key, passage

    def _read_prose(
        self, text: str, name: str, place: Place, speaker: Speaker | None
    ) -> Entries | None:
        """A shorter way for text that cannot hold messages or records. None for any other."""
        if (speaker and place == "output") or (speaker == "system" and "{" in text):
            return None
        role = _ROLES[speaker, place]
        if role in _ANSWERS and text[-1].isspace():
            known = self._digest_prose(text, text.rstrip())
        elif not (known := self._prose.get(text)) and (known := self._digest_prose(text, text)):
            self._prose.keep(text, known, len(text))
        if known is None:
            return None
        digest, unread = known
        if digest is None:
            return Entries((), unread)
        key = role, digest, None, None, None
        return Entries(((key, Passage(*key, False, sys.intern(name))),), unread)

    def _digest_prose(self, text: str, kept: str) -> _Prose | None:
        """`kept` is the part of the text that is compared. None if it is not one piece of prose."""
        if (
            len(text) < _SHORTEST_PROSE
            or not is_plain(text)
            or is_mask(text)
            or is_transcript(text)
        ):
            return None
        kept = without_media(kept)
        digest = self._digest(kept) if self._digest and kept else None
        return digest, "cut" if is_cut_text(text) else None

    def _read(self, value: object, name: str, place: Place, speaker: Speaker | None) -> Entries:
        payloads = self._payloads
        payload = payloads.message(value, speaker) if speaker else payloads.split(value, place)
        pieces = payload.pieces
        roles = (
            _output_roles(pieces)
            if place == "output"
            else [_ROLES[p.speaker, place] for p in pieces]
        )
        returned = place == "output"
        if payload.messages > 1:
            read = self._history(zip(roles, pieces, strict=True), name, returned)
        else:
            fields = (name if speaker else field(name, piece.index) for piece in pieces)
            read = self.entries(zip(roles, fields, pieces, strict=True), returned=returned)
        return Entries(read.entries, "cut") if payload.cut else read

    def _history(self, pieces: Iterable[tuple[Role, Piece]], name: str, returned: bool) -> Entries:
        """The entries of a value that lists messages. Earlier values held most of its pieces."""
        entries: list[Entry] = []
        unread = None
        for role, piece in pieces:
            key = role, name, piece, returned
            if (read := self._pieces.get(key)) is None:
                read = self.entries([(role, field(name, piece.index), piece)], returned=returned)
                self._pieces.keep(key, read, len(piece.text or "") + len(piece.whole or ""))
            entries += read.entries
            unread = unread or read.unread
        return Entries(tuple(entries), unread)


def _digest_of(whole: str) -> Digest:
    """It only names the value. Its parts are what is fingerprinted."""
    return sha256(whole.encode(errors="surrogatepass")).digest()


def field(name: str, index: int | None) -> str:
    return name if index is None else f"{name}.{index}"


def _role(speaker: Speaker | None, place: Place) -> Role:
    """Every text in the user's role is `history` until the span's newest has been picked."""
    if place in ("input", "request"):
        if speaker:
            return _ROLE_IN_PROMPT[speaker]
        return "input" if place == "input" else "prompt"
    if place == "arguments" or (place == "response" and speaker == "call"):
        return "arguments"
    return "result" if speaker == "tool" else "answer"


_ROLES = {
    (speaker, place): _role(speaker, place)
    for speaker in (None, *get_args(Speaker))
    for place in get_args(Place)
}


def _output_roles(pieces: list[Piece]) -> list[Role]:
    """A step that is no model may put out a filled prompt, or the whole conversation so far."""
    last_user = max((at for at, piece in enumerate(pieces) if piece.speaker == "user"), default=-1)
    is_prompt = last_user >= 0 and not any(piece.speaker for piece in pieces[last_user + 1 :])
    roles: list[Role] = []
    for at, piece in enumerate(pieces):
        if at == last_user or piece.speaker == "system":
            roles.append("prompt")
        elif piece.speaker and (at < last_user or piece.speaker == "call"):
            roles.append(_ROLE_IN_PROMPT[piece.speaker])
        elif piece.speaker == "tool" or piece.owner or piece.item_id:
            roles.append("result")
        else:  # beside a prompt that has no answer yet, it is more of that prompt
            roles.append("prompt" if is_prompt else "answer")
    return roles
