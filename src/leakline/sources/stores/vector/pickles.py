"""Decodes the pickled points of a local Qdrant folder without importing or running anything."""

import io
import pickle
import pickletools
import re
from typing import Any

from leakline.sources.stores.vector.points import Point, as_fields

_REFUSED = frozenset({"EXT1", "EXT2", "EXT4"})
"""These fetch objects from a process-wide registry."""
_MEMO_WRITES = frozenset({"PUT", "BINPUT", "LONG_BINPUT"})
_FLOATS = re.compile(rb"(?:G.{8})*+", re.DOTALL)
"""A run of BINFLOAT instructions, which is most of a point."""


class _Inert:
    """Stands in for every class and function that a pickle names."""

    state: Any = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __call__(self, *arguments: object) -> "_Inert":
        return self

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass

    append = extend


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert


def decode_point(blob: bytes) -> Point | None:
    """The id and payload of a pickled `PointStruct`, or None if `blob` is not one."""
    try:
        fields = _Unpickler(io.BytesIO(_checked(blob))).load().state["__dict__"]
        point = Point(fields["id"], as_fields(fields["payload"]))
    except Exception:  # a damaged pickle can raise nearly anything
        return None
    return point if isinstance(point.id, str | int) else None


def _checked(blob: bytes) -> bytes:
    """Validate a pickle's instructions, and return them as a single frame.

    The unpickler allocates whatever a length or a memo index says, so those are bounded here. It
    also skips the rest of a frame that ends inside an instruction, and would then run instructions
    that were not checked, so the frames are joined.
    """
    stream, pieces, start = io.BytesIO(blob), list[bytes](), 0
    for opcode, argument, _ in pickletools.genops(stream):  # raises on a length beyond the end
        name = opcode.name
        if name == "BINFLOAT" and (floats := _FLOATS.match(blob, stream.tell())):
            stream.seek(floats.end())
        elif name == "FRAME":
            pieces.append(blob[start : stream.tell() - len(_frame(b""))])
            start = stream.tell()
        elif name in _REFUSED or (
            name in _MEMO_WRITES and not 0 <= int(argument or 0) <= len(blob)
        ):
            raise pickle.UnpicklingError(name)
    return _frame(b"".join([*pieces, blob[start : stream.tell()]]))


def _frame(instructions: bytes) -> bytes:
    return pickle.FRAME + len(instructions).to_bytes(8, "little") + instructions
