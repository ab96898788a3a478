"""Which of a span's attributes mean what, worked out once for each set of attribute names."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct

from leakline.config.settings import Settings
from leakline.model.facts import IdKind

ID_KINDS: tuple[IdKind, ...] = get_args(IdKind)

_MESSAGE = re.compile(
    r"(?:llm\.(?P<side>input|output)_messages|gen_ai\.(?P<old>prompt|completion))\.(?P<index>\d+)\."
    r"(?:message\.)?(?:(?P<role>role)|content|contents\.\d+\.message_content\.text"
    r"|tool_calls\.\d+\.(?:tool_call\.function\.)?arguments)"
)
_DOCUMENT = re.compile(r"retrieval\.documents\.(\d+)\.document\.(id|content|metadata(?:\..+)?)")


class Label(Struct, frozen=True):
    """An attribute that holds an id or a name, itself or at `path` inside its value."""

    meaning: str
    name: str
    key: str
    path: str


class Message(Struct, frozen=True):
    """The attributes over which one chat message is spread."""

    role: str | None
    contents: tuple[str, ...]


class Labels(Struct, frozen=True, eq=False):
    labels: tuple[Label, ...]
    keys: tuple[str, ...]
    """Those of the labels, and any others that are read along with them."""
    pick: Callable[[Mapping[str, Any]], tuple[Any, ...]]
    """From a span's attributes, the value under each key."""


class Layout(Struct, frozen=True, eq=False):
    ids: Labels
    names: Labels
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    prompt: tuple[Message, ...]
    completion: tuple[Message, ...]
    documents: tuple[dict[str, str], ...]
    """For each retrieved document, the attribute that holds each of its fields."""
    document_lists: tuple[str, ...]
    has_content: bool
    has_documents: bool


class Dialects:
    """The built-in names together with the user's, which are preferred."""

    def __init__(self, settings: Settings, with_ids: Sequence[str] = ()) -> None:
        """`with_ids` are further attributes to pick along with the ids."""
        self._with_ids = with_ids
        tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
        self.kinds: dict[str, str] = tables.pop("kinds")
        own = settings.identity
        self.owner_keys = (*own.owner_keys, *tables.pop("in-records")[settings.boundary])
        in_metadata = tables.pop("in-metadata")
        self._names = defaultdict[str, list[str]](list)
        for kind in ID_KINDS:
            self._names[kind] += getattr(own, f"{kind}_keys")
        for table in tables.values():
            for meaning, names in table.items():
                self._names[meaning] += names
        for kind, keys in in_metadata.items():
            self._names[kind] += [f"{at}.{key}" for at in self._names["metadata"] for key in keys]
        self._shared_labels = lru_cache(maxsize=1024)(_with_picker)
        self.layout = lru_cache(maxsize=4096)(self._layout)

    def names(self, meaning: str) -> tuple[str, ...]:
        """The attributes that may hold it, preferred ones first."""
        return tuple(self._names[meaning])

    def _layout(self, keys: tuple[str, ...]) -> Layout:
        present = set(keys)
        inputs, outputs, lists = (
            tuple(name for name in self._names[meaning] if name in present)
            for meaning in ("inputs", "outputs", "documents")
        )
        prompt, completion = _messages(keys)
        documents = _documents(keys)
        return Layout(
            ids=self._labels((*ID_KINDS, "chain"), present, self._with_ids),
            names=self._labels(("kind", "agent", "tool"), present),
            inputs=inputs,
            outputs=outputs,
            prompt=prompt,
            completion=completion,
            documents=documents,
            document_lists=lists,
            has_documents=any((documents, lists)),
            has_content=any((inputs, outputs, prompt, completion, documents, lists)),
        )

    def _labels(
        self, meanings: Sequence[str], present: set[str], more: Sequence[str] = ()
    ) -> Labels:
        labels = tuple(
            Label(meaning, name, key, name[len(key) + 1 :])
            for meaning in meanings
            for name in self._names[meaning]
            if (key := _longest_prefix(name, present))
        )
        keys = dict.fromkeys(key for key in (*(x.key for x in labels), *more) if key in present)
        return self._shared_labels(labels, (*keys,))


def _with_picker(labels: tuple[Label, ...], keys: tuple[str, ...]) -> Labels:
    if len(keys) > 1:  # only then does the far quicker `itemgetter` give a tuple
        return Labels(labels, keys, itemgetter(*keys))
    return Labels(labels, keys, lambda attributes: (attributes[keys[0]],) if keys else ())


def _longest_prefix(name: str, keys: set[str]) -> str:
    while name and name not in keys:
        name = name.rpartition(".")[0]
    return name


def _messages(keys: tuple[str, ...]) -> tuple[tuple[Message, ...], tuple[Message, ...]]:
    """The prompt and the completion, in order. Indices have holes where the SDK evicted some."""
    roles: dict[tuple[bool, int], str] = {}
    contents = defaultdict[tuple[bool, int], list[str]](list)
    for key in keys:
        if match := _MESSAGE.fullmatch(key):
            place = ((match["side"] or match["old"]) in ("input", "prompt"), int(match["index"]))
            if match["role"]:
                roles[place] = key
            else:
                contents[place].append(key)
    messages = [
        (at[0], Message(roles.get(at), (*sorted(contents[at]),))) for at in sorted(contents)
    ]
    return (
        tuple(message for is_input, message in messages if is_input),
        tuple(message for is_input, message in messages if not is_input),
    )


def _documents(keys: tuple[str, ...]) -> tuple[dict[str, str], ...]:
    fields = defaultdict[int, dict[str, str]](dict)
    for key in keys:
        if match := _DOCUMENT.fullmatch(key):
            fields[int(match[1])][match[2].removeprefix("metadata.")] = key
    return tuple(fields[index] for index in sorted(fields))
