"""How a sensor sends observations to `leakline serve`: JSON lines of `[type name, fields]`."""

from collections.abc import Mapping
from typing import Any, get_args

import msgspec

from leakline.model.coverage import Gap
from leakline.model.observations import Observation
from leakline.sources.files import gaps

PATH = "/v1/observations"
MEDIA_TYPE = "application/x-ndjson"

_LINE = msgspec.json.Decoder(tuple[str, msgspec.Raw])
_DECODERS = {kind.__name__: msgspec.json.Decoder(kind) for kind in get_args(Observation)}


def encode(observation: Observation) -> bytes:
    """One line, with its newline."""
    named = (type(observation).__name__, observation)
    try:
        return msgspec.json.encode(named, enc_hook=str) + b"\n"
    except UnicodeEncodeError:
        return msgspec.json.encode(_without_surrogates(msgspec.to_builtins(named))) + b"\n"


def decode(body: bytes, source: str) -> list[Observation]:
    """A line that cannot be read becomes a `damaged_record` gap."""
    return [_decode_line(line, source) for line in body.splitlines()]


def _decode_line(line: bytes, source: str) -> Any:
    try:
        name, fields = _LINE.decode(line)
        return _DECODERS[name].decode(fields)
    except (KeyError, ValueError, RecursionError):
        return _damaged(source)


def _damaged(source: str) -> Gap:
    return gaps.damaged(source, None, "this release does not know it; upgrade the server")


def _without_surrogates(value: Any) -> Any:
    """Half of a UTF-16 pair, as a cut emoji leaves, has no UTF-8 form."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    return [*map(_without_surrogates, value)] if isinstance(value, list | tuple) else value
