"""Turns one attribute's value into passages, once: every prompt repeats the history before it."""

import sys
from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.model.facts import Digest, Passage, Role, Unread
from leakline.model.masks import is_mask
from leakline.sources.traces.conventions import Speaker
from leakline.sources.traces.encodings import without_media
from leakline.sources.traces.payloads import Payloads, Place
from leakline.sources.traces.records import Piece

_ROLE_IN_PROMPT: dict[Speaker, Role] = {
    "user": "history",
    "assistant": "past_answer",
    "tool": "past_result",
    "call": "arguments",
    "system": "prompt",
}
_REMEMBERED = 1 << 22
"""Characters of recent values whose passages are kept."""


class Entry(Struct, frozen=True, gc=False):
    """A passage with the text that it names."""

    passage: Passage
    text: str | None
    key: object
    """Equal for passages that differ only in their field."""


class Entries(Struct, frozen=True, gc=False):
    entries: tuple[Entry, ...]
    unread: Unread | None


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
        self._recent: dict[tuple[str, str, Place, Speaker | None], Entries] = {}
        self._recent_size = 0

    def read(self, value: object, name: str, place: Place, speaker: Speaker | None) -> Entries:
        """With a `speaker`, the value is one message or its content. Otherwise it is anything."""
        if type(value) is not str:
            return self._read(value, name, place, speaker)
        key = value, name, place, speaker
        if (known := self._recent.get(key)) is None:
            if self._recent_size > _REMEMBERED:
                self._recent, self._recent_size = {}, 0
            known = self._recent[key] = self._read(value, name, place, speaker)
            self._recent_size += len(value) + 1
        return known

    def entries(self, pieces: Iterable[Placed], *, written: bool = False) -> Entries:
        entries = []
        unread: Unread | None = None
        for role, field, piece in pieces:
            text = piece.text if self._digest else None
            if text and is_mask(text):
                text, unread = None, "hidden"
            if entry := self.entry(role, field, piece, text and without_media(text), written):
                entries.append(entry)
        return Entries(tuple(entries), unread)

    def entry(
        self, role: Role, field: str, piece: Piece, text: str | None, written: bool
    ) -> Entry | None:
        if text and role in ("answer", "past_answer"):
            text = text.rstrip()  # Strands ends an agent's answer with a newline of its own
        digest = self._digest(text) if self._digest and text else None
        owner = piece.owner and self._directory.principal(piece.owner)
        if not (digest or piece.item_id or owner):
            return None
        key = role, digest, piece.item_id, owner, piece.scope
        passage = Passage(*key, written, sys.intern(field), piece.readers)
        return Entry(passage, text or None, (key, piece.readers) if piece.readers else key)

    def _read(self, value: object, name: str, place: Place, speaker: Speaker | None) -> Entries:
        payloads = self._payloads
        payload = payloads.message(value, speaker) if speaker else payloads.split(value, place)
        read = self.entries(
            (_role(piece, place), name if speaker else field(name, piece.index), piece)
            for piece in payload.pieces
        )
        return Entries(read.entries, "cut") if payload.cut else read


def field(name: str, index: int | None) -> str:
    return name if index is None else f"{name}.{index}"


def _role(piece: Piece, place: Place) -> Role:
    """Every text in the user's role is `history` until the span's newest has been picked."""
    if place in ("input", "request"):
        if piece.speaker:
            return _ROLE_IN_PROMPT[piece.speaker]
        return "input" if place == "input" else "prompt"
    if place == "arguments" or (place == "response" and piece.speaker == "call"):
        return "arguments"
    return "result" if place == "result" or piece.owner or piece.item_id else "answer"
