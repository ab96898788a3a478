"""Graphiti's episodes, entities, facts and communities as rows."""

from collections.abc import Iterable, Mapping
from typing import Any

from leakline.model.observations import Row
from leakline.sources.files.values import parse_time

_NO_GROUP = (None, "", "_")  # "_" is the default on FalkorDB


def owner_of(group: str | None) -> str | None:
    return None if group in _NO_GROUP else group


def content_of(item: Mapping[str, Any]) -> str | None:
    """An item's text. An entity's bare name does not count, since many groups may know it."""
    return item.get("fact") or item.get("content") or item.get("summary") or None


def to_row(
    source: str, item: Mapping[str, Any], containers: Iterable[tuple[str, str | None]] = ()
) -> Row:
    """Convert a node or edge to a row.

    `containers` are the (name, group) pairs of the graph, entities and episodes that the item
    belongs to. The row records the first that is another group's.
    """
    owner = owner_of(item["group_id"])
    foreign = ((name, group) for name, group in containers if owner_of(group) not in (None, owner))
    container, container_owner = next(foreign, (None, None))
    return Row(
        source=source,
        id=item["uuid"],
        content=content_of(item),
        owner=owner,
        time=_time(item["created_at"]),
        container=container,
        container_owner=container_owner,
        derived_from=tuple(item.get("episodes") or ()),
    )


def _time(value: Any) -> int | None:
    try:
        return parse_time(value.to_native() if hasattr(value, "to_native") else value)
    except ValueError:  # the row's owner can be judged without it
        return None
