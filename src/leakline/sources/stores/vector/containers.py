"""Owners named by where a point lies: its collection, its partition or its key."""

import re

from msgspec import structs

from leakline.model.errors import LeaklineError
from leakline.model.observations import Row

_FIELD = re.compile(r"\{(principal|tenant|session)\}")


class Containers:
    """Matches the names of collections, partitions and keys against `store.namespace`."""

    def __init__(self, setting: str | None) -> None:
        self._patterns = [_compile(text.strip()) for text in setting.split(",")] if setting else []

    def names_owner(self, collection: str, place: str | None) -> bool:
        return self._match(collection, place) is not None

    def labelled(self, row: Row, collection: str, place: str | None) -> Row:
        """Add the owner, tenant and session that the row's container names.

        A row that has its own owner keeps it, and records the container's for `relabel` to compare.
        A row with no owner gets its collection as its scope, so that it can be declared shared.
        """
        found = self._match(collection, place)
        if found is None:
            is_labelled = row.owner or row.tenant or row.scope
            return row if is_labelled else structs.replace(row, scope=collection)
        named = found.groupdict()
        noun = "collection" if found.string == collection else "namespace"
        principal = named.get("principal")
        return structs.replace(
            row,
            owner=row.owner or principal,
            tenant=row.tenant or named.get("tenant"),
            session_id=row.session_id or named.get("session"),
            container=f"{noun} {found.string}" if row.owner and principal else None,
            container_owner=principal if row.owner else None,
        )

    def _match(self, collection: str, place: str | None) -> re.Match[str] | None:
        for pattern in self._patterns:
            if found := pattern.fullmatch(collection) or (place and pattern.fullmatch(place)):
                return found
        return None


def _compile(pattern: str) -> re.Pattern[str]:
    fields = _FIELD.findall(pattern)
    if not fields or len(fields) > len(set(fields)) or "{" in _FIELD.sub("", pattern):
        raise LeaklineError(
            f"store.namespace: {pattern!r} must hold {{principal}}, {{tenant}} or {{session}}, each"
            ' at most once, and may hold *, as in "user_{principal}"'
        )
    pieces = _FIELD.split(pattern)
    # An id may hold a separator, as "auth0:17" does, so it is `*` that stops at one.
    pieces[::2] = [re.escape(text).replace(r"\*", "[^:/]*") for text in pieces[::2]]
    pieces[1::2] = [f"(?P<{field}>.+)" for field in pieces[1::2]]
    return re.compile("".join(pieces), re.DOTALL)
