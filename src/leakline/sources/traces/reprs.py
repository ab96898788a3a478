"""Reads what Python's `repr` wrote, as instrumentations record objects that JSON cannot hold.

Nothing is evaluated. `Name(field=value)` becomes a dict, an enum member its value, and an object
such as `<function f at 0x7f>` becomes None.
"""

import re
from collections.abc import Iterator
from typing import Any

_OPENING = re.compile(r"""[\[(]*(?:\{'|[\[(]'|[A-Z]\w*+\((?:\w+=|\)))""")
_TOKEN = re.compile(
    r"""[\s,]*+(?:
      (?P<open>[\[{(]|[A-Za-z_][\w.]*+\()
    | (?P<close>[\]})])
    | (?P<field>\w++)=
    | (?:<[\w.]++:\ )?+b?+
      (?:'(?P<single>(?:[^'\\]++|\\.)*+)'|"(?P<double>(?:[^"\\]++|\\.)*+)")>?+:?+
    | (?P<word>[\w.+-]++):?+
    | (?P<opaque><(?:->|[^<>]|<[^<>]*+>)*+>)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_WORDS = {"None": None, "True": True, "False": False}
_MAX_DEPTH = 24
_LONGEST = 1 << 20


def looks_like_repr(text: str) -> bool:
    return _OPENING.match(text) is not None


def from_repr(text: str) -> object:
    """The value that `text` spells. A ValueError says that it is no repr, or not a whole one."""
    if len(text) > _LONGEST:
        raise ValueError("too long")
    tokens = _tokens(text)
    try:
        value = _value(next(tokens), tokens, 0)
    except StopIteration:
        raise ValueError("it ends too soon") from None
    if next(tokens, None):
        raise ValueError("something follows it")
    return value


def _tokens(text: str) -> Iterator[re.Match[str]]:
    at, end = 0, len(text.rstrip())
    while at < end:
        if not (token := _TOKEN.match(text, at)):
            raise ValueError("not a repr")
        at = token.end()
        yield token


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> object:
    kind = token.lastgroup or ""
    spelt = token[kind]
    if kind in ("single", "double"):
        return _ESCAPE.sub(_unescaped, spelt) if "\\" in spelt else spelt
    if kind == "word":
        is_integer = spelt.isdecimal() and len(spelt) < 20
        return int(spelt) if is_integer else _WORDS.get(spelt, spelt)
    if kind == "opaque":
        return None
    if kind != "open" or depth > _MAX_DEPTH:
        raise ValueError("not a repr")
    items: list[Any] = []
    fields: dict[str, Any] = {}
    while (token := next(tokens)).lastgroup != "close":
        if token.lastgroup == "field":
            fields[token["field"].lstrip("_")] = _value(next(tokens), tokens, depth + 1)
        elif spelt == "{" and token[0].endswith(":"):
            key = _value(token, tokens, depth + 1)
            fields[str(key)] = _value(next(tokens), tokens, depth + 1)
        else:
            items.append(_value(token, tokens, depth + 1))
    return _container(spelt[:-1], items, fields, is_dict=spelt == "{")


def _container(name: str, items: list[Any], fields: dict[str, Any], *, is_dict: bool) -> object:
    if name.endswith("Message"):  # LangChain's messages have no role but their class
        fields.setdefault("type", name)
    if fields or (is_dict and not items):
        return fields | {"args": items} if items else fields
    return items[0] if name and len(items) == 1 else items  # such as UUID('...')


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[0][1:]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    point = int(code[1:], 16)
    return "\ufffd" if 0xD800 <= point <= 0xDFFF else chr(point)
