"""JSON lines in the documented shape, decoded straight to rows with no columns to look for."""

from collections.abc import Callable
from typing import Any

import msgspec

from leakline.model.observations import Row
from leakline.sources.files.json_records import decode_object
from leakline.sources.stores.generic.cells import time_in


# An unknown key may be another field, such as a tenant, so its line takes the general path.
class _Metadata(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    principal_id: str
    session_id: str = ""
    scope: str = ""
    ts: str | int | float | None = None


class _Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: str
    content: str
    metadata: _Metadata


_decode_line = msgspec.json.Decoder(_Line).decode


def row_decoder(source: str, head: bytes) -> Callable[[bytes], Row | dict[str, Any]]:
    """Gives a row for a line in the documented shape, and a plain record for any other."""

    def decode(data: bytes) -> Row | dict[str, Any]:
        try:
            line = _decode_line(data)
            labels = line.metadata
            row_id, owner = line.id.strip(), labels.principal_id.strip()
            session, scope = labels.session_id.strip(), labels.scope.strip()
            # What is empty, or may be a number spelt as text, needs the general path's care.
            if row_id and line.content and ".0 " not in f"{row_id} {owner} {session} {scope} ":
                return Row(  # by position, which is quicker
                    source,
                    row_id,
                    line.content,
                    owner or None,
                    time_in(labels.ts),
                    session or None,
                    None,
                    scope or None,
                )
        except (ValueError, msgspec.ValidationError):
            pass
        record: dict[str, Any] = decode_object(data)
        return record

    # A file of another shape would pay for two decodings of every line.
    return decode if _starts_in_shape(head) else decode_object


def _starts_in_shape(head: bytes) -> bool:
    try:
        _decode_line(head.lstrip().partition(b"\n")[0])
    except (ValueError, msgspec.DecodeError):
        return False
    return True
