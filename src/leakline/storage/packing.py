"""Values as bytes."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import msgspec

_JSON = b"\xc1"
"""Starts a value that MessagePack cannot hold. No MessagePack value starts with this byte."""
_encode = msgspec.msgpack.Encoder().encode


def pack(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # a lone surrogate in an id, which only JSON can escape
        return _JSON + json.dumps(msgspec.to_builtins(value)).encode()


def pack_each(values: Iterable[object]) -> list[bytes]:
    """`pack` for many values, without its cost for each."""
    listed = [*values]
    try:
        return [*map(_encode, listed)]
    except UnicodeEncodeError:
        return [*map(pack, listed)]


def unpack_each(packed: Sequence[bytes], value_type: Any) -> list[Any]:
    try:
        return [*map(_decoder(value_type).decode, packed)]
    except msgspec.DecodeError:
        return [unpack(each, value_type) for each in packed]


def unpack(packed: bytes, value_type: Any) -> Any:
    if packed.startswith(_JSON):
        return msgspec.convert(json.loads(packed[1:]), value_type)
    return _decoder(value_type).decode(packed)


@cache
def _decoder(value_type: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(value_type)
