"""The whole report as one JSON document."""

import json
import re
from typing import TextIO

import msgspec

from leakline.model.report import Report

_BEYOND_ASCII = re.compile(r"[^\x00-~]+")


def write_json(report: Report, out: TextIO) -> None:
    print(encoded(report, indent=2), file=out)


def encoded(value: object, *, indent: int | None = None) -> str:
    """JSON in plain ASCII, which is safe on a terminal and the same in every encoding."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(value), indent=indent)
    text = (msgspec.json.format(data, indent=indent) if indent else data).decode()
    if text.isascii() and "\x7f" not in text:  # far quicker than the search
        return text
    return _BEYOND_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], text)
