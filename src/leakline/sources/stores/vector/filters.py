"""Finds and replaces the user in a search's filter, in any of the databases' spellings.

That covers {"user_id": "a"} with or without operators, models with a `key` such as Qdrant's and
LlamaIndex's, and expressions such as user_id == "a".
"""

import json
import re
from collections.abc import Callable, Mapping
from datetime import date
from enum import Enum
from functools import lru_cache
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.fields import row_fields

_COMPARISON = re.compile(
    r"""(?P<left>(?P<key>\w+)["'`\]]*\s*(?P<operator>==?)\s*)
        (?P<value>"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|\d+\b)""",
    re.VERBOSE,
)
_NEGATIONS = frozenset({"$ne", "$nin", "$not", "$nor", "must_not", "except_", "except"})
_COMMUNAL = frozenset({"all", "common", "default", "global", "public", "shared", "system"})


class Filters:
    def __init__(self, settings: StoreSettings, field: str = "principal_id") -> None:
        """`field` is the field of a row that is looked for."""
        columns = Columns("", row_fields(settings.columns))
        mapped = settings.columns.get(field, "").rpartition(".")[2]
        self.is_key: Callable[[str], bool] = lru_cache(256)(
            lambda key: (leaf := key.rpartition(".")[2]) == mapped or columns.names(field, leaf)
        )

    def named(self, filter: object) -> set[str]:
        """The ids that a filter selects, other than labels such as "public"."""
        found: set[str] = set()

        def note(value: str) -> str:
            found.add(value)
            return value

        self._rewritten(filter, note, selects=False)
        return found - _COMMUNAL

    def principal(self, *filters: object) -> str | None:
        """The one user whom these filters name."""
        named = self.named(filters)
        return named.pop() if len(named) == 1 else None

    def for_principal(self, filter: Any, principal: str) -> Any:
        """A copy of the filter that names `principal` in place of its own user."""
        return self._rewritten(
            filter, lambda value: value if value in _COMMUNAL else principal, selects=False
        )

    def _rewritten(self, node: Any, change: Callable[[str], str], selects: bool) -> Any:
        """Copy a filter, with `change` applied to each user id in it.

        `selects` is true below the user's field, where every value is such an id.
        """
        if isinstance(node, Enum | bool):
            return node
        if isinstance(node, str | int) and selects:
            return _like(node, change(str(node)))
        if isinstance(node, str):
            return _COMPARISON.sub(lambda found: self._comparison(found, change), node)
        if isinstance(node, list | tuple):
            return [self._rewritten(each, change, selects) for each in node]
        if isinstance(node, Mapping):
            return self._fields(node, change, selects)
        if hasattr(type(node), "model_copy"):
            return node.model_copy(update=self._fields(vars(node), change, selects))
        return node

    def _fields(
        self, fields: Mapping[str, Any], change: Callable[[str], str], selects: bool
    ) -> dict[str, Any]:
        if isinstance(key := fields.get("key"), str) and fields.keys() & {"match", "value"}:
            selects = self.is_key(key) and getattr(fields.get("operator"), "name", "EQ") in (
                "EQ",
                "IN",
            )
        return {
            name: value
            if name == "key" or name in _NEGATIONS
            else self._rewritten(value, change, selects or self.is_key(str(name)))
            for name, value in fields.items()
        }

    def _comparison(self, found: re.Match[str], change: Callable[[str], str]) -> str:
        """Rewrite one `key = value` expression. Milvus's == escapes as JSON does, and = as SQL."""
        literal = found["value"]
        if not self.is_key(found["key"]):
            return found[0]
        quote = literal[0] if literal[0] in "'\"" else ""
        old = _unquoted(literal)
        if (new := change(old)) == old:
            return found[0]
        if not quote and new.isdecimal():
            return found["left"] + new
        if found["operator"] == "==" and quote != "'":
            return found["left"] + json.dumps(new, ensure_ascii=False)
        if found["operator"] == "==" and not re.search(r"['\\]", new):
            return f"{found['left']}'{new}'"
        if found["operator"] == "==":
            raise ValueError("the id cannot be quoted in a way that every database agrees on")
        return found["left"] + sql_literal(new)


def is_transparent(node: object) -> bool:
    """Whether a filter is all data, with no function or object in which a user could be hidden."""
    if isinstance(node, list | tuple):
        return all(map(is_transparent, node))
    if isinstance(node, Mapping) or hasattr(type(node), "model_copy"):
        return is_transparent([*(node if isinstance(node, Mapping) else vars(node)).values()])
    return isinstance(node, str | int | float | Enum | date | None)


def sql_literal(value: str | int) -> str:
    return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"


def _unquoted(literal: str) -> str:
    """The value of a number, an SQL string in single quotes or a JSON string in double quotes."""
    if literal[0] == "'":
        return literal[1:-1].replace("''", "'")
    if literal[0] != '"':
        return literal
    try:
        return str(json.loads(literal, strict=False))
    except ValueError:  # an escape that JSON lacks
        return literal[1:-1]


def _like(old: str | int, new: str) -> str | int:
    """`new`, as a number if `old` was one."""
    return int(new) if isinstance(old, int) and re.fullmatch(r"-?[0-9]+", new) else new
