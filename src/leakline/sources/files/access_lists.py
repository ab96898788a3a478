"""Parses the access list in a row's or a document's metadata."""

import ast
import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

from leakline.model.access import (
    DENY,
    EVERYONE,
    GROUP,
    NAME,
    ROLE,
    TENANT,
    UNREADABLE,
    USER,
    Readers,
)
from leakline.sources.files.values import NULLS, as_id

READER_KEYS = (
    *("allowed_users", "allowed_user_ids", "authorized_users", "permitted_users"),
    *("allowed_groups", "allowed_group_ids", "authorized_groups", "permitted_groups"),
    *("allowed_roles", "authorized_roles", "permitted_roles", "allowed_principals"),
    *("acl", "access_list", "access_control", "access_control_list", "allow_access_control"),
    *("readers", "shared_with"),
)
"""The usual names. `roles`, `groups` and `permissions` are absent: a user's profile has them."""

_KINDS = {
    **dict.fromkeys(("user", "email", "oid"), USER),
    **dict.fromkeys(("group", "team"), GROUP),
    "role": ROLE,
    **dict.fromkeys(("tenant", "org", "organization", "workspace"), TENANT),
}
_KIND_WORD = re.compile(rf"({'|'.join(_KINDS)})(id|name)?s?$")
_EVERYONE = frozenset({"*", "all", "anyone", "everyone", "public", "public-read"})
_NOBODY = NULLS | {"private"}
_GRANTS = frozenset({"read", "readers", "view", "viewers", "write", "writers", "editors", "allow"})
"""Keys of an object that hold further lists. Whoever may write may read."""
_ENTRY_NAMES = ("id", "principalid", "principal", "name", "value")
_ENTRY_KINDS = ("type", "principaltype", "kind")
_PLAIN_NAME = re.compile(r"[^\[\]{}\"\x00-\x1f\ud800-\udfff]{1,320}")
_POSTGRES_ARRAY = re.compile(r'\{(("[^"]*"|[^"{}:,]+(:[^"{}:,\s]+)?)(,(?!\})|(?=\})))*\}')
_SEPARATOR = re.compile(r"[,;\n]|\|(?![0-9a-f]{12})")
"""A bar separates names, except within an Auth0 id such as "auth0|5f7c8ec7c33c6c004bbafe82"."""
_MAX_DEPTH = 4
_LONGEST_LITERAL = 100_000


def access_list(fields: Mapping[str, Any], extra_keys: Sequence[str] = ()) -> Readers | None:
    """Who the lists among `fields` admit, or None if there is no list.

    `extra_keys` add to the usual names, and may be dotted paths. What cannot be parsed becomes
    the entry `UNREADABLE`.
    """
    found = [
        (_kind_in(path[-1]) or NAME, value)
        for path in _paths(tuple(fields), tuple(extra_keys))
        if not _is_null(value := _at(fields, path))
    ]
    if not found:
        return None
    return tuple(sorted({entry for kind, value in found for entry in _entries(value, kind, 0)}))


def is_list_key(key: str, extra_keys: Sequence[str] = ()) -> bool:
    """Whether a column or a key of this name may hold an access list."""
    return bool(_paths((key,), tuple(extra_keys)))


def memberships(value: object, kind: str) -> Readers:
    """The roles or groups that a span or a log gives for its user, each after the prefix `kind`."""
    entries = () if _is_null(value) else _entries(value, kind, 0)
    return tuple(sorted({entry for entry in entries if entry.startswith((ROLE, GROUP))}))


@lru_cache(maxsize=4096)
def _paths(keys: tuple[str, ...], extra_keys: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Where the lists are in a record with these keys."""
    wanted = {*map(_plain, (*READER_KEYS, *extra_keys))}
    paths: list[tuple[str, ...]] = [
        (key,) for key in keys if {_plain(key), _plain(key).removeprefix("metadata.")} & wanted
    ]
    for first, *rest in (key.split(".") for key in extra_keys):
        paths += [(key, *rest) for key in keys if rest and _plain(key) == _plain(first)]
    return tuple(paths)


def _at(fields: Mapping[str, Any], path: tuple[str, ...]) -> object:
    value = fields[path[0]]
    for key in path[1:]:
        inner = _decoded(value) if isinstance(value, str) else value
        value = inner.get(key) if isinstance(inner, dict) else None
    return value


def _entries(value: object, kind: str, depth: int) -> Iterator[str]:
    if value is None:
        return
    if isinstance(value, str | bytes):
        value = _decoded(value if isinstance(value, str) else value.decode(errors="replace"))
    if depth > _MAX_DEPTH or isinstance(value, bool):
        yield UNREADABLE
    elif isinstance(value, dict):
        yield from _object_entries(value, kind, depth + 1)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            if isinstance(item, str):
                yield from _entry(item, kind)
            else:
                yield from _entries(item, kind, depth + 1)
    elif isinstance(value, str):
        for name in _SEPARATOR.split(value):
            yield from _entry(name, kind)
    elif isinstance(value, int | float | UUID):
        yield from _entry(as_id(value) or "", kind)
    else:
        yield UNREADABLE


def _object_entries(value: dict[Any, Any], kind: str, depth: int) -> Iterator[str]:
    """One entry, as in {"type": "group", "id": "hr"}, or lists by kind, as in {"users": [...]}."""
    fields = {_plain(key): item for key, item in value.items()}
    stated = str(_first(fields, _ENTRY_KINDS) or "")
    denied = str(_first(fields, ("access", "effect"))).casefold() == "deny"
    if stated.casefold() in _EVERYONE and not denied:
        yield EVERYONE
    elif (name := _first(fields, (*_ENTRY_NAMES, "email", "emailaddress"))) is not None:
        entries = _entries([name], _kind_in(stated) or kind, depth)
        yield from map(_denial, entries) if denied else entries
    else:
        for key, item in fields.items():
            if key in ("public", "ispublic") and isinstance(item, bool):
                yield from [EVERYONE] * item
            elif key.startswith(("deny", "denied")):
                yield from map(_denial, _entries(item, _kind_in(key) or kind, depth))
            elif key in _GRANTS or _kind_in(key):
                yield from _entries(item, _kind_in(key) or kind, depth)
            else:
                yield UNREADABLE


def _denial(entry: str) -> str:
    """The entry as a denial. Denying everyone has no clear meaning beside other entries."""
    return DENY + entry if ":" in entry else UNREADABLE


def _entry(text: str, kind: str) -> Iterator[str]:
    name = text.strip()
    prefix, _, rest = name.partition(":")
    if rest and (stated := _kind_in(prefix)):
        kind, name = stated, rest.strip()
    # A group may well be called "all" or "private", but a user is not.
    if name == EVERYONE or name.casefold() in (_EVERYONE if kind in (NAME, USER) else ("public",)):
        yield EVERYONE
    elif name.casefold() not in (_NOBODY if kind == NAME else NULLS):
        yield kind + name if _PLAIN_NAME.fullmatch(name) else UNREADABLE


def _decoded(text: str) -> object:
    """JSON, a PostgreSQL array or a Python literal; other text as it is; None if it is broken."""
    text = text.strip()
    if not text.startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        # NumPy prints an array without commas, which Python would join into one name.
        return ast.literal_eval(re.sub(r"'\s+'", "', '", text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        pass
    if _POSTGRES_ARRAY.fullmatch(text) and "\n" not in text and "\r" not in text:
        return next(csv.reader([text[1:-1]]))
    return text[1:-1] if re.fullmatch(r"\[[^\[\]{}\"']*\]", text) else None


def _first(fields: Mapping[str, Any], keys: Iterable[str]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _is_null(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().casefold() in NULLS
    return value is None or (isinstance(value, float) and as_id(value) is None)


def _kind_in(key: str) -> str | None:
    """The kind that a key or a prefix ends in: `allowed_group_ids` holds groups."""
    word = _KIND_WORD.search(_plain(key))
    return _KINDS[word[1]] if word else None


@lru_cache(maxsize=4096)
def _plain(key: object) -> str:
    """One spelling for Allowed Users, allowedUsers and allowed_users."""
    return re.sub(r"[^\w.]|_", "", str(key)).casefold()
