"""The whole report as one JSON document."""

import codecs
import json
from typing import TextIO

import msgspec

from leakline.model.report import Report

_JSON_ESCAPES = "leakline-json-escapes"
"""An error handler that spells what is not ASCII as JSON does."""


def _escaped(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error(_JSON_ESCAPES, _escaped)


def write_json(report: Report, out: TextIO) -> None:
    print(encoded(report, indent=2), file=out)


def encoded(value: object, *, indent: int | None = None) -> str:
    """JSON in plain ASCII, which is safe on a terminal and the same in every encoding."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(value), indent=indent)
    if not data.isascii():
        data = data.decode().encode("ascii", _JSON_ESCAPES)
    data = data.replace(b"\x7f", b"\\u007f")
    return (msgspec.json.format(data, indent=indent) if indent else data).decode()
