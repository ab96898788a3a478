"""Objects and arrays that an export keeps as text: JSON, or literals of Python or ClickHouse."""

import ast
import re
from typing import Any

from leakline.sources.files import limits
from leakline.sources.files.values import json_value, plain

# Python warns on stderr about any other escape, and neither producer writes one.
_ODD_ESCAPE = re.compile(r"""\\(?![abfnrtvxuU0'"])""")
_STRING = re.compile(r""" '(?:[^'\\\r\n]+|\\.)*+'? | "(?:[^"\\\r\n]+|\\.)*+"? """, re.VERBOSE)
# With each string as a NUL: a prefixed or triple-quoted string, or a keyword right after a number.
_NOT_DATA = re.compile(r"[\w\x00]\x00|\d\.?(?:[afino]|el)")
# A syntax tree takes some hundred times the memory of what stands between the strings.
_MOST_SYNTAX = 500_000


def structure(value: object) -> Any:
    """What the text spells, or the value itself if it spells no object or array."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    for parse in (json_value, _literal):
        try:
            return parse(value)
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            continue
    return value


def _literal(text: str) -> Any:
    if len(text) > limits.WHOLE_BYTES:
        raise ValueError(limits.TOO_LARGE)
    syntax = _STRING.sub("\0", text)
    if len(syntax) > _MOST_SYNTAX:
        raise ValueError(limits.TOO_MANY)
    if _NOT_DATA.search(syntax) or _ODD_ESCAPE.search(text.replace("\\\\", "")):
        raise ValueError("not a literal")
    # NumPy puts a line break and no comma between the objects of an array.
    return plain(_value(ast.parse(text.strip().replace("}\n {", "}, {"), mode="eval").body))


def _value(node: ast.expr | None) -> Any:
    """Like `ast.literal_eval`, but a dataframe's `array(...)`, `nan` and times are let through."""
    match node:
        case ast.Constant(value=constant) if not isinstance(constant, int) or constant < 2**256:
            return constant
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as number):
            return -_value(number)
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Call(args=[only]):
            return _value(only)
        case ast.Call() | ast.Name(id="nan" | "inf" | "NaT" | "NULL"):
            return None
    raise ValueError("not a literal")
