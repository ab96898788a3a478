"""The calls of a LangGraph store that the sensor observes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import structs

from leakline.config.namespaces import Layout
from leakline.config.settings import StoreSettings
from leakline.model.observations import Row
from leakline.sources.stores.engine import Arguments, Call, LazyResults, Result
from leakline.sources.stores.langgraph.clients import is_a, source
from leakline.sources.stores.langgraph.items import Item, to_results, to_row

_text_bytes = str.__sizeof__
"""Raises `TypeError` for anything but a string."""


def calls(client: object, settings: StoreSettings) -> list[Call]:
    name, layout = source(client), Layout(settings.namespace)

    def claimed(arguments: Arguments) -> str | None:
        labels = arguments.get("namespace") or arguments.get("namespace_prefix") or ()
        owner = layout.owner(tuple(map(str, labels)))
        return owner.principal if owner else None

    def written(arguments: Arguments, _: object) -> list[Row]:
        item = Item.of(arguments["namespace"], arguments["key"], arguments.get("value"))
        return [to_row(name, item, layout.owner(item.namespace), written=True)]

    def batch_claimed(arguments: Arguments) -> str | None:
        owners = {claimed(operation) for operation in _operations(arguments)}
        return owners.pop() if len(owners) == 1 else None

    def batch_written(arguments: Arguments, _: object) -> list[Row]:
        puts = (operation for operation in _operations(arguments) if "value" in operation)
        return [row for put in puts for row in written(put, None)]

    plain = [
        Call(path="search", claimed=claimed, reads=_served),
        Call(path="get", claimed=claimed, reads=lambda _, item: _served(_, [item] if item else ())),
        Call(path="put", claimed=claimed, writes=written),
        Call(path="delete", claimed=claimed, writes=written),
    ]
    # These stores run every caller's operations as one batch, in the context of whoever came first.
    if not is_a(client, "AsyncBatchedBaseStore"):
        plain.append(
            Call(
                path="batch",
                claimed=batch_claimed,
                reads=_served_in_batch,
                writes=batch_written,
            )
        )
    return [*plain, *(structs.replace(call, path=f"a{call.path}") for call in plain)]


def _operations(arguments: Arguments) -> list[Arguments]:
    """Each operation by field name. An iterator is left alone, as reading it would use it up."""
    operations = arguments.get("ops")
    return [each._asdict() for each in operations] if isinstance(operations, Sequence) else []


def _served_in_batch(arguments: Arguments, replies: Sequence[Any]) -> Iterable[Result]:
    """The items in a batch's replies. A reply is an item, a list of them, namespaces or None."""
    things = (
        thing for reply in replies for thing in (reply if isinstance(reply, list) else [reply])
    )
    return _served(arguments, [thing for thing in things if hasattr(thing, "value")])


def _served(_: Arguments, items: Sequence[Any]) -> Iterable[Result]:
    """The host waits for this. Where each value is one string, as most are, it only copies."""
    fields: list[Any] = []
    size = 0
    try:
        for served in items:
            (text,) = served.value.values()
            size += _text_bytes(text)
            fields += served.namespace, served.key, text
    except (AttributeError, TypeError, ValueError):
        return to_results(items)
    return LazyResults(_from_fields, fields, size)


def _from_fields(fields: list[Any]) -> Iterator[Result]:
    for namespace, key, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        yield Result(Item.of(namespace, key, None).id, text)
