"""Decodes the pickled points of a local Qdrant folder without importing or running anything."""

import io
import pickle
from typing import Any

from leakline.sources.stores.mem0.payloads import Point

# The first three fetch objects from a process-wide registry; the last allocates whatever it claims.
_REFUSED = pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.BYTEARRAY8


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


class _Unpickler(pickle._Unpickler):
    """The Python unpickler, because the C one sizes its memo by an index that the file gives."""

    dispatch = {op: load for op, load in pickle._Unpickler.dispatch.items() if op not in _REFUSED}

    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert


def decode_point(blob: bytes) -> Point | None:
    """The id and payload of a pickled `PointStruct`, or None if `blob` is not one."""
    try:
        fields = _Unpickler(io.BytesIO(blob)).load().state["__dict__"]
        return (fields["id"], fields["payload"]) if isinstance(fields["id"], str | int) else None
    except Exception:  # a damaged pickle can raise nearly anything
        return None
