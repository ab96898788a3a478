"""Converts a store's items to rows, and reports namespaces that are faulty or unclear."""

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
    found = (Item.of(served.namespace, served.key, served.value) for served in items)
    return [Result(item.id, item.content) for item in found]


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
    """Yield the items as rows, then the unfilled templates, then the gaps in ownership."""
    firsts = {item.namespace: item for item in reversed(items)}
    owners = layout.owners(firsts)
    for item in items:
        yield to_row(source, item, owners.get(item.namespace))
    for namespace, first in firsts.items():
        if has_template(namespace):
            yield _template_fault(source, first)
    gaps = Counter(_ownership_gap(item.namespace, owners.get(item.namespace)) for item in items)
    for message, count in gaps.items():
        if message:
            remedy = 'say where the owner is with store.namespace, as in "memories/{principal}"'
            yield Gap("namespace_owner", message, remedy, count, "item", source)


def _ownership_gap(namespace: Namespace, owner: Ownership | None) -> str | None:
    """A gap's message if the namespace's owner is unknown or guessed, else None."""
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
    """Join the leaves of a value into one text, or return None for None.

    Keys are sorted, because PostgreSQL's jsonb does not keep their order.
    """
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
