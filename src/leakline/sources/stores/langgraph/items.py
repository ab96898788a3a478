"""Turns the items of a store into rows, and finds what their namespaces show by themselves."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from leakline.config.namespaces import Layout, Namespace, Ownership, has_template
from leakline.model.coverage import Gap
from leakline.model.facts import Fault
from leakline.model.observations import Observation, Row
from leakline.sources.stores.engine import Result


class Item(Struct, frozen=True, gc=False):
    namespace: Namespace
    key: str
    content: str | None
    time: int | None = None

    @property
    def id(self) -> str:
        return "/".join([*self.namespace, self.key])

    @classmethod
    def of(cls, namespace: Sequence[Any], key: Any, value: Any, time: int | None = None) -> "Item":
        return cls(tuple(map(str, namespace)), str(key), _text(value), time)


def to_results(items: Iterable[Any]) -> list[Result]:
    """The SDK's items, as a search or a get returned them."""
    results = []
    namespace, prefix = (), ""
    for served in items:
        try:  # the short way for plain strings, as the sensor does this inside the host's calls
            if served.namespace != namespace:
                namespace, prefix = served.namespace, "/".join((*served.namespace, ""))
            value = text = served.value
            if type(value) is dict and len(value) == 1:
                (text,) = value.values()
            is_plain = text is not value and type(text) is str
            results.append(Result(prefix + served.key, text if is_plain else _text(value)))
        except TypeError:
            item = Item.of(served.namespace, served.key, served.value)
            results.append(Result(item.id, item.content))
    return results


def to_row(source: str, item: Item, owner: Ownership | None, *, written: bool = False) -> Row:
    return Row(
        source,
        item.id,
        content=item.content,
        owner=owner.principal if owner else None,
        time=item.time,
        session_id=owner.session if owner else None,
        tenant=owner.tenant if owner else None,
        # So that a namespace which is meant for everyone can be named as a shared scope.
        scope=None if owner else "/".join(item.namespace),
        deleted=written and item.content is None,
        written=written,
    )


def observe(source: str, items: Sequence[Item], layout: Layout) -> Iterator[Observation]:
    firsts = {item.namespace: item for item in reversed(items)}
    owners = layout.owners(firsts)
    for item in items:
        yield to_row(source, item, owners.get(item.namespace))
    for namespace, first in firsts.items():
        if has_template(namespace):
            yield _template_fault(source, first)
    doubts = Counter(_doubt(item.namespace, owners.get(item.namespace)) for item in items)
    for message, count in doubts.items():
        if message:
            remedy = 'say where the owner is with store.namespace, as in "memories/{principal}"'
            yield Gap("namespace_owner", message, remedy, count, "item", source)


def _doubt(namespace: Namespace, owner: Ownership | None) -> str | None:
    if owner is None:
        return None if has_template(namespace) else "had no recognisable owner in the namespace"
    if owner.sure:
        return None
    return f"had the owner inferred from label {len(owner.prefix)} of the namespace"


def _template_fault(source: str, item: Item) -> Fault:
    path = "/".join(item.namespace)
    return Fault(
        source,
        "relabel",
        subject=path,
        message=f"namespace {path} is an unsubstituted template, so all users share it",
        advice="make the placeholder a whole label: LangMem substitutes nothing inside one",
        item_id=item.id,
        time=item.time,
    )


def _text(value: object) -> str | None:
    """The leaves of a value in key order, which is the one order that jsonb keeps. None stays."""
    if value is None:
        return None
    if type(value) is dict and len(value) == 1:  # by far the commonest: {"content": "..."}
        (only,) = value.values()
        if type(only) is str:
            return only
    if isinstance(value, Mapping) and value.keys() == {"kind", "content"}:
        value = value["content"]  # LangMem's envelope, whose kind is the name of a class
    leaves = []
    pending = [value]
    opened = set()  # an in-memory value may contain itself
    while pending:
        part = pending.pop()
        if not isinstance(part, Mapping | list | tuple):
            if part is not None and not isinstance(part, bool):
                leaves.append(str(part))
        elif id(part) not in opened:
            opened.add(id(part))
            if isinstance(part, Mapping):
                part = [part[key] for key in sorted(part, key=str)]
            pending += reversed(part)
    return "\n".join(leaves)
