"""A store as executors see it: Spark copies each of its parts to each of them once."""

import mmap
import tempfile
from pathlib import Path

from msgspec import Struct
from pyspark import SparkContext, SparkFiles

from leakline.config.settings import StateSettings
from leakline.storage.catalog import Contents, Part, PartCopy
from leakline.storage.database import Database
from leakline.storage.parts import Manifest, PartReader
from leakline.storage.store import Store


class Snapshot(Struct, frozen=True):
    hash_key: bytes
    parts: list[tuple[str, str, Contents, Manifest]]
    """For each part its name, the name of Spark's copy, and how to read it."""

    def open(self) -> Store:
        """On an executor. Whatever is added to the store stays there, unless it is sent back."""
        store = Store(Database(StateSettings()), "spark", self.hash_key)
        for name, copy, contents, manifest in self.parts:
            with Path(SparkFiles.get(copy)).open("rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            store.parts.append(
                Part(name, contents, manifest, PartReader(manifest, data), version=1)
            )
        return store


class Distributor:
    """The copies are in Spark's own folder: executors may ask for them until the session ends."""

    def __init__(self, context: SparkContext) -> None:
        self._context = context
        self._folder = Path(tempfile.mkdtemp(prefix="leakline-", dir=SparkFiles.getRootDirectory()))

    def snapshot(self, store: Store) -> Snapshot:
        parts = []
        for part in store.parts:
            copy = self._folder / f"{self._folder.name}-{part.name}"
            if not copy.exists():
                with store.database.explaining(), copy.open("wb") as out:
                    out.writelines(part.reader.pieces())
                self._context.addFile(str(copy))
            parts.append((part.name, copy.name, part.contents, part.manifest))
        return Snapshot(store.hash_key, parts)


class Changes(Struct, frozen=True):
    """What an executor did to its store."""

    added: list[PartCopy]
    deleted: dict[str, dict[str, set[int]]]
    """By the names of a part and of a section."""

    @classmethod
    def of(cls, store: Store) -> "Changes":
        deleted = {
            part.name: {name: section.deleted for name, section in part.manifest.sections.items()}
            for part in store.parts
            if part.version and part.changed
        }
        return cls(store.uncommitted(), deleted)

    def apply(self, store: Store) -> None:
        for part in store.parts:
            for section, numbers in self.deleted.get(part.name, {}).items():
                store.delete(part, section, [*numbers])
        store.adopt(self.added)
