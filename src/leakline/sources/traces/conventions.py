"""The schema of `dialects.toml`, whose comments explain each field."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from leakline.config.settings import Boundary
from leakline.model.facts import IdKind

Speaker: TypeAlias = Literal["user", "assistant", "system", "tool", "call"]
"""Whose words a message holds. `tool` is a tool's result, and `call` a tool call's arguments."""
Names: TypeAlias = tuple[str, ...]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class EventShape(_Table, frozen=True):
    holds: Literal["input", "output", "document"]
    speaker: Speaker = "system"
    prefix: str = ""
    list_key: str | None = None


class Convention(_Table, frozen=True):
    user: Names = ()
    tenant: Names = ()
    session: Names = ()
    conversation: Names = ()
    chain: Names = ()
    kind: Names = ()
    agent: Names = ()
    tool: Names = ()
    response_id: Names = ()
    cached: Names = ()
    roles: Names = ()
    groups: Names = ()
    recipient: Names = ()
    destination: Names = ()
    operation: Names = ()
    chat: Names = ()
    metadata: Names = ()
    provider_user: Names = ()
    root_arguments: Names = ()
    inputs: Names = ()
    outputs: Names = ()
    instructions: Names = ()
    documents: Names = ()
    input_messages: Names = ()
    output_messages: Names = ()
    document_fields: Names = ()
    references: Names = ()
    ignored: Names = ()
    implies: dict[str, str] = {}
    events: dict[str, EventShape] = {}

    def names(self) -> dict[str, Names]:
        """The lists of attribute names, by their meaning."""
        fields = msgspec.structs.asdict(self).items()
        return {meaning: names for meaning, names in fields if isinstance(names, tuple)}


class MessageShapes(_Table, frozen=True):
    marks: frozenset[str]
    body: Names
    arguments: Names
    results: Names
    instructions: frozenset[str]
    settings: frozenset[str]
    bookkeeping: frozenset[str]
    envelopes: frozenset[str]
    labels: frozenset[str]
    media: frozenset[str]
    roles: dict[str, Speaker]
    types: dict[str, Speaker]
    parts: dict[str, Speaker]


class BuiltIn(_Table, frozen=True, rename="kebab"):
    conventions: dict[str, Convention]
    in_metadata: dict[IdKind, Names]
    in_arguments: dict[IdKind, Names]
    in_send_tools: dict[Literal["recipient"], Names]
    in_records: dict[Boundary, Names]
    kinds: dict[str, Names]
    messages: MessageShapes


@cache
def built_in() -> BuiltIn:
    text = Path(__file__).with_name("dialects.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), BuiltIn)
