"""Which of a span's attributes mean what, worked out once for each set of attribute names."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, get_args

from msgspec import Struct, structs

from leakline.config.settings import Settings
from leakline.model.facts import IdKind
from leakline.rules.attributes import prefixes
from leakline.sources.traces.conventions import Convention, EventShape, built_in

ID_KINDS: tuple[IdKind, ...] = get_args(IdKind)

_INDEXED = re.compile(r"(?P<prefix>.+?)\.(?P<index>\d{1,9})(?:\.|$)(?P<field>.*)")
_MESSAGE_FIELD = re.compile(
    r"(?:message\.)?(?:(?P<role>role)"
    r"||content|contents\.\d+\.message_content\.text|(?:prompt|completion)\.text"
    r"|(?P<call>tool_calls\.\d+\.(?:tool_call\.)?(?:function\.)?arguments"
    r"|function_call\.arguments|function_call_arguments_json))"
)
"""With no field at all, PREFIX.N holds the whole message."""
_DOCUMENT_FIELD = re.compile(r"document\.(id|content|metadata(?:\..+)?)")
_CONTENT = ("inputs", "instructions", "outputs", "documents", "references")
_ACCESS = ("roles", "groups", "recipient", "destination", "operation", "chat")
_SPREAD = ("input_messages", "output_messages", "document_fields")


class Label(Struct, frozen=True):
    """An attribute that holds an id or a name, itself or at `path` inside its value."""

    meaning: str
    name: str
    key: str
    path: str


class Labels(Struct, frozen=True, eq=False):
    labels: tuple[Label, ...]
    keys: tuple[str, ...]
    """Those of the labels, and any others that are read along with them."""
    pick: Callable[[Mapping[str, Any]], tuple[Any, ...]]
    """From a span's attributes, the value under each key."""


class Message(Struct, frozen=True):
    """The attributes over which one chat message is spread."""

    field: str
    role: str | None
    contents: tuple[str, ...]
    calls: tuple[str, ...]
    """Those that hold the arguments of its tool calls."""


class Messages(Struct, frozen=True, eq=False):
    """A prompt or a completion that is spread over attributes."""

    messages: tuple[Message, ...]
    pick: Callable[[Mapping[str, Any]], tuple[Any, ...]]
    """From a span's attributes, the values of all the messages, in order."""
    opening: str | None
    """The attribute that best tells one conversation from another: the second message's text."""
    has_holes: bool
    """A message is listed without its content, or was evicted by the SDK's attribute limit."""


class Document(Struct, frozen=True):
    """The attributes over which one document is spread, by the document's own field names."""

    field: str
    keys: dict[str, str]


class Layout(Struct, frozen=True, eq=False):
    """What one set of attribute names means. The meanings are those of `dialects.toml`."""

    ids: Labels
    names: Labels
    reply: Labels
    """The response id, and whether a cache answered."""
    access: Labels
    """The user's roles, and where the span sends to or was called from."""
    tool_recipient: Labels
    provider_user: Labels
    root_arguments: Labels
    implied_kind: str | None
    inputs: tuple[str, ...]
    instructions: tuple[str, ...]
    outputs: tuple[str, ...]
    prompt: Messages | None
    completion: Messages | None
    documents: tuple[Document, ...]
    document_lists: tuple[str, ...]
    references: tuple[str, ...]
    unknown: tuple[str, ...]
    has_content: bool
    has_documents: bool


class Dialects:
    """The built-in names together with the user's, which are preferred."""

    def __init__(self, settings: Settings, with_ids: Sequence[str] = ()) -> None:
        """`with_ids` are further attributes to pick along with the ids."""
        self._with_ids = with_ids
        tables = built_in()
        self.kinds = {word: kind for kind, words in tables.kinds.items() for word in words}
        self.owner_keys = (*settings.identity.owner_keys, *tables.in_records[settings.boundary])
        self.user_keys = (*settings.identity.owner_keys, *tables.in_records["user"])
        self.events: dict[str, EventShape] = {}
        self._implies: dict[str, str] = {}
        self._names = defaultdict[str, list[str]](list)
        for convention in (_own_convention(settings), *tables.conventions.values()):
            self.events |= convention.events
            self._implies |= convention.implies
            for meaning, names in convention.names().items():
                self._names[meaning] += (name for name in names if name not in self._names[meaning])
        for kind, keys in tables.in_metadata.items():
            self._names[kind] += [f"{at}.{key}" for at in self._names["metadata"] for key in keys]
        self._arguments = {
            kind: [f"{at}.{key}" for at in self._names["root_arguments"] for key in keys]
            for kind, keys in tables.in_arguments.items()
        }
        addressees = tables.in_send_tools["recipient"]
        self._tool_recipient = {
            "recipient": [f"{at}.{key}" for at in self._names["inputs"] for key in addressees]
        }
        self._spread = {prefix: meaning for meaning in _SPREAD for prefix in self._names[meaning]}
        metadata = (pattern for at in self._names["metadata"] for pattern in (at, f"{at}.*"))
        ignored = map(fnmatch.translate, (*self._names["ignored"], *metadata))
        self._is_ignored = lru_cache(maxsize=4096)(re.compile("|".join(ignored)).match)
        self._shared_labels = lru_cache(maxsize=1024)(_with_picker)
        tables_of_names = self._names, self._arguments, self._tool_recipient
        named = chain(with_ids, self._implies, *(n for t in tables_of_names for n in t.values()))
        self._named_keys = {key for name in named for key in prefixes(name)}
        # Prompts of different lengths differ only in their indexed attributes.
        self._named_layout = lru_cache(maxsize=1024)(self._layout_of_named)
        self.layout = lru_cache(maxsize=4096)(self._layout)

    def names(self, meaning: str) -> tuple[str, ...]:
        """The attributes that may hold it, preferred ones first."""
        return tuple(self._names[meaning])

    def conventions(self, names: Iterable[str]) -> list[str]:
        """The built-in conventions whose kinds or content these attributes and events hold."""
        present = {parts[0] if (parts := _indexed(name)) else name for name in names}
        return [
            title
            for title, convention in built_in().conventions.items()
            if not present.isdisjoint(convention.events)
            or any(
                _longest_prefix(name, present)
                for meaning in ("kind", "cached", *_CONTENT, *_SPREAD)
                for name in getattr(convention, meaning)
                if not name.startswith("metadata.")
            )
        ]

    def _layout(self, keys: tuple[str, ...]) -> Layout:
        named = self._named_layout(frozenset(self._named_keys.intersection(keys)))
        spread = self._spread_over(keys)
        prompt, completion = (_messages(spread[side]) for side in _SPREAD[:2])
        documents = _documents(spread["document_fields"])
        known = {*named.ids.keys, *named.reply.keys, *named.access.keys}.union(
            (label.key for label in named.names.labels if not label.path),
            named.inputs + named.instructions + named.outputs,
            named.document_lists + named.references,
            *(fields.values() for group in spread.values() for fields in group.values()),
        )
        return structs.replace(
            named,
            prompt=prompt,
            completion=completion,
            documents=documents,
            unknown=tuple(key for key in keys if key not in known and not self._is_ignored(key)),
            has_documents=named.has_documents or bool(documents),
            has_content=named.has_content or any((prompt, completion, documents)),
        )

    def _layout_of_named(self, present: frozenset[str]) -> Layout:
        """The layout of the attributes that conventions name outright, and not by an index."""
        inputs, instructions, outputs, lists, references = content = [
            tuple(name for name in self._names[meaning] if name in present) for meaning in _CONTENT
        ]
        return Layout(
            ids=self._labels(self._of(*ID_KINDS, "chain"), present, self._with_ids),
            names=self._labels(self._of("kind", "agent", "tool"), present),
            reply=self._labels(self._of("response_id", "cached"), present),
            access=self._labels(self._of(*_ACCESS), present),
            tool_recipient=self._labels(self._tool_recipient, present),
            provider_user=self._labels({"user": self._names["provider_user"]}, present),
            root_arguments=self._labels(self._arguments, present),
            implied_kind=next((kind for at, kind in self._implies.items() if at in present), None),
            inputs=inputs,
            instructions=instructions,
            outputs=outputs,
            prompt=None,
            completion=None,
            documents=(),
            document_lists=lists,
            references=references,
            unknown=(),
            has_documents=bool(lists),
            has_content=any(content),
        )

    def _of(self, *meanings: str) -> dict[str, list[str]]:
        return {meaning: self._names[meaning] for meaning in meanings}

    def _labels(
        self, names: Mapping[Any, list[str]], present: Set[str], more: Sequence[str] = ()
    ) -> Labels:
        labels = tuple(
            Label(meaning, name, key, name[len(key) + 1 :])
            for meaning in names
            for name in names[meaning]
            if (key := _longest_prefix(name, present))
        )
        keys = dict.fromkeys(key for key in (*(x.key for x in labels), *more) if key in present)
        return self._shared_labels(labels, (*keys,))

    def _spread_over(self, keys: tuple[str, ...]) -> dict[str, dict[str, dict[str, str]]]:
        """By meaning and then by PREFIX.N, in order, the attribute that holds each field."""
        found = [parts for parts in map(_indexed, keys) if parts and parts[0] in self._spread]
        spread: dict[str, dict[str, dict[str, str]]] = {meaning: {} for meaning in _SPREAD}
        for prefix, index, field, key in sorted(found):
            spread[self._spread[prefix]].setdefault(f"{prefix}.{index}", {})[field] = key
        return spread


def _own_convention(settings: Settings) -> Convention:
    identity, traces = settings.identity, settings.traces
    return Convention(
        user=identity.user_keys,
        tenant=identity.tenant_keys,
        session=identity.session_keys,
        conversation=identity.conversation_keys,
        recipient=identity.recipient_keys,
        inputs=traces.input_keys,
        outputs=traces.output_keys,
        documents=traces.document_keys,
        ignored=traces.ignored_keys,
    )


def _with_picker(labels: tuple[Label, ...], keys: tuple[str, ...]) -> Labels:
    return Labels(labels, keys, _picker(keys))


def _picker(keys: Sequence[str]) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
    if len(keys) > 1:  # only then does the far quicker `itemgetter` give a tuple
        return itemgetter(*keys)
    return lambda attributes: (attributes[keys[0]],) if keys else ()


@lru_cache(maxsize=4096)
def _indexed(key: str) -> tuple[str, int, str, str] | None:
    """The prefix, index and field of PREFIX.N.FIELD, and the key itself."""
    match = _INDEXED.fullmatch(key)
    return (match["prefix"], int(match["index"]), match["field"], key) if match else None


def _longest_prefix(name: str, keys: Set[str]) -> str:
    while name and name not in keys:
        name = name.rpartition(".")[0]
    return name


def _messages(spread: Mapping[str, Mapping[str, str]]) -> Messages | None:
    found = (_message(place, (*fields.items(),)) for place, fields in spread.items())
    if not (messages := tuple(filter(None, found))):
        return None
    keys = [key for m in messages for key in (m.role, *m.contents, *m.calls) if key]
    opening = next((key for message in messages[1:] for key in message.contents), None)
    last = max(int(place.rpartition(".")[2]) for place in spread)
    return Messages(messages, _picker(keys), opening, has_holes=len(messages) <= last)


@lru_cache(maxsize=4096)
def _message(place: str, fields: tuple[tuple[str, str], ...]) -> Message | None:
    keys = defaultdict[str | None, list[str]](list)
    for field, key in fields:
        if match := _MESSAGE_FIELD.fullmatch(field):
            keys[match.lastgroup].append(key)
    if not (keys[None] or keys["call"]):
        return None
    return Message(place, next(iter(keys["role"]), None), (*keys[None],), (*keys["call"],))


def _documents(spread: Mapping[str, Mapping[str, str]]) -> tuple[Document, ...]:
    documents = []
    for place, fields in spread.items():
        matches = ((_DOCUMENT_FIELD.fullmatch(field), key) for field, key in fields.items())
        if keys := {match[1].removeprefix("metadata."): key for match, key in matches if match}:
            documents.append(Document(place, keys))
    return tuple(documents)
