"""The name and type of every setting, read from `Settings`, and the check of one value."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import inspect, structs

from leakline.config.settings import Section, Settings

_TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


def _walk(section: type[Section], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in structs.fields(section):
        if isinstance(field.default, Section):
            yield from _walk(type(field.default), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


TYPES: dict[str, Any] = dict(_walk(Settings))
"""The annotation of each setting, by dotted name."""
TABLES = frozenset(name.rpartition(".")[0] for name in TYPES) - {""}


def variable(name: str) -> str:
    """The environment variable of a setting."""
    return "LEAKLINE_" + name.replace(".", "_").upper()


def shape(name: str) -> inspect.Type:
    """The type of a setting, without the `None` that stands for "not set"."""
    kind = inspect.type_info(TYPES[name])
    return kind.types[0] if isinstance(kind, inspect.UnionType) else kind


def checked(name: str, value: object) -> Any:
    """`value` as the setting's type. The ValueError never quotes it, since it may be a secret."""
    kind = shape(name)
    try:
        return msgspec.convert(_eased(value, kind), TYPES[name], strict=False)
    except msgspec.ValidationError:
        raise ValueError(f"must be {_described(kind)}") from None


def _eased(value: object, kind: inspect.Type) -> object:
    """Accept what people write: a number for an id, a path for text, one value for a list."""
    match kind, value:
        case inspect.VarTupleType(), list() | tuple() | set() | frozenset():
            return [_eased(item, kind.item_type) for item in value]
        case inspect.VarTupleType(), _:
            return [_eased(value, kind.item_type)]
        case inspect.DictType(), Mapping():
            return {str(key): _eased(item, kind.value_type) for key, item in value.items()}
        case inspect.BoolType(), str():
            return _TRUTH.get(value.lower(), value)
        case inspect.LiteralType(), str():
            return value.strip().lower()
        case inspect.StrType(), os.PathLike():
            return os.fspath(value)
        case inspect.StrType(), int() | float() if not isinstance(value, bool):
            return str(value).removesuffix(".0")
    return value


def _described(kind: inspect.Type) -> str:
    match kind:
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            limits = {"at least": kind.ge, "above": kind.gt, "at most": kind.le, "below": kind.lt}
            bounds = " and ".join(f"{words} {n:g}" for words, n in limits.items() if n is not None)
            return f"{noun}, {bounds}" if bounds else noun
        case inspect.VarTupleType():
            return f"a list in which each value is {_described(kind.item_type)}"
        case inspect.DictType():
            return f"a table in which each value is {_described(kind.value_type)}"
    return "text"
