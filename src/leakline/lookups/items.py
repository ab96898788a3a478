"""Each item's history: who it belonged to, in order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

from leakline.lookups.tables import TableView
from leakline.model.facts import Digest, Holding, Read
from leakline.text.times import NEVER

History: TypeAlias = list[Holding]
"""The versions of one item, oldest first."""


class Namesakes:
    """The items under one id: databases reuse ids, and some number each user's rows from 1."""

    def __init__(self, versions: Iterable[Holding]) -> None:
        self.histories = histories(versions)
        self.owned: dict[str | None, list[History]] = {}
        """By their present owner."""
        self.received: dict[str | None, list[Holding]] = {}
        """By whom an item was handed to, its first owned version."""
        self.by_text: dict[Digest | None, History] = {}
        for history in self.histories:
            self.by_text.setdefault(history[-1].text, history)
            self.owned.setdefault(history[-1].principal, []).append(history)
            for receiver, first in dict(_handovers(history)).items():
                self.received.setdefault(receiver, []).append(first)

    @cached_property
    def by_store(self) -> Counter[str]:
        """How many of the items each store holds. Empty unless several stores use the id."""
        latest = [history[-1] for history in self.histories]
        sources = Counter(item.source for item in latest)
        return sources if len(sources) > 1 and any(item.local_id for item in latest) else Counter()

    def is_ambiguous(self, read: Read) -> bool:
        """Whether the read could be of rows with different owners, in different stores."""
        return len(self.owned) > 1 and not (read.text or read.named_owner) and bool(self.by_store)


class Items:
    """The versions of every item, by id."""

    def __init__(self, versions: TableView[tuple[Holding, ...]]) -> None:
        self.versions = versions
        self._namesakes: dict[str | None, Namesakes] = {}

    def is_repeated(self, item_id: str | None) -> bool:
        """Whether an id has several versions. Most have one, and need no more thought."""
        return len(self.versions.get(item_id, ())) > 1

    def named(self, item_id: str | None) -> Namesakes:
        versions = self.versions.get(item_id, ())
        if len(versions) < 2:
            return Namesakes(versions)
        if item_id not in self._namesakes:
            self._namesakes[item_id] = Namesakes(versions)
        return self._namesakes[item_id]

    def first_versions(self, row: Holding) -> Iterable[Holding]:
        """If the row was handed to its principal, how it was under its first owner."""
        if not self.is_repeated(row.item_id):
            return ()
        return self.named(row.item_id).received.get(row.principal, ())


def histories(versions: Iterable[Holding]) -> list[History]:
    """Sorts the holdings under one id into items."""
    items: list[History] = []
    by_trait: dict[tuple[str | None, object], History] = {}
    for version in sorted(versions, key=_age):
        traits = ("owner", version.principal), ("text", version.text), ("time", version.time)
        keys = [(source, trait) for source in (version.source, None) for trait in traits]
        likely = (*filter(None, map(by_trait.get, keys)), *items[:1])
        history = next((item for item in likely if _continues(item[-1], version)), None)
        if history is None:
            items.append(history := [version])
        elif version.principal or not _is_its_writers(history[-1]):
            history.append(version)
        by_trait |= dict.fromkeys(keys, history)
    return items


def _handovers(history: History) -> Iterator[tuple[str | None, Holding]]:
    """Each label that the item passed to, with its first owned version."""
    first = next((version for version in history if version.principal), None)
    for before, after in pairwise(history):
        if (
            first
            and before.principal
            and after.principal not in (before.principal, first.principal)
        ):
            yield after.principal, first


def _is_its_writers(version: Holding) -> bool:
    """A write with no label counts as its writer's, so finding the row unlabelled is no news."""
    return version.writer is not None and version.writer == version.principal


def _age(version: Holding) -> tuple[int, int, str, str, bytes]:
    seen = NEVER if version.seen is None else version.seen  # not stored yet, so the newest
    return seen, version.time or 0, version.principal or "", version.basis, version.text or b""


def in_separate_stores(one: Holding, other: Holding) -> bool:
    """Whether two holdings are different items, even if they have the same id.

    Two sources alone do not show that: they may be two exports of a store, or a store and a trace.
    """
    if one.source == other.source:
        return False
    if one.basis == other.basis == "row":
        return one.local_id or other.local_id
    return one.local_id and other.local_id


def _continues(before: Holding, after: Holding) -> bool:
    if in_separate_stores(before, after):
        return False
    if before.principal == after.principal or after.basis == "write":
        return True
    if before.seen == after.seen and before.time == after.time:
        return False  # the store held both at once
    same_text = after.text is not None and after.text == before.text
    return same_text or (after.time == before.time and after.seen != before.seen)
