"""Which parts a state has. Changes stay private to this object until they are committed.

A small part is a row of the database, and a large one a file. A file is written and synced before
the transaction that lists it, and deleted after the one that drops it. So a crash at any point
leaves at worst an unlisted file, which `sweep` removes.
"""

import mmap
import secrets
from bisect import insort
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from leakline.storage import files
from leakline.storage.database import Database
from leakline.storage.errors import DamagedPartError
from leakline.storage.parts import Manifest, PartReader, PartWriter
from leakline.storage.spill_file import SpillFile, mapped

Kind: TypeAlias = Literal["traffic", "index", "rows"]
"""What a part holds, which decides how long it is kept.

`traffic` is spans, reads and observed writes. `index` is what they say of ownership, and is kept
longer. `rows` is a store's rows with their own index.
"""


class Contents(Struct, frozen=True):
    kind: Kind
    stored: int
    """When its newest facts arrived."""
    facts: int
    earliest: int
    latest: int
    """The range of its facts' own times."""


@dataclass(eq=False)
class Part:
    name: str
    contents: Contents
    manifest: Manifest
    reader: PartReader
    version: int = 0
    """Rises with each commit of a change to it. 0 until it is first committed."""
    changed: bool = False


class PartCopy(Struct, frozen=True):
    """A whole part, on its way to another process."""

    contents: Contents
    manifest: Manifest
    data: bytes


class Catalog:
    """Not thread-safe. `prefix` starts the names of the files that it writes."""

    def __init__(self, database: Database, prefix: str) -> None:
        self.database = database
        self.parts: list[Part] = []
        self.prefix = prefix
        self.spills = True
        """Whether a large part goes to a file. One that is only passed on can stay in memory."""
        self._folder = database.directory / files.PARTS if database.directory else None
        self._nameless: dict[str, bytes | mmap.mmap] = {}
        """Without a folder, the only handle on each committed part."""
        self._dropped: list[Part] = []
        self._unsure: list[Part] = []
        self._revision = -1

    def refresh(self) -> list[Part]:
        """Takes in what others have committed, and returns the parts that are new or changed."""
        database = self.database
        if database.counter("catalog") == self._revision:
            return []
        with database.writing():  # nobody can drop a file between our listing and opening it
            listed = dict(database.execute("SELECT name, version FROM parts"))
            kept = [part for part in self.parts if part.version in (0, listed.get(part.name))]
            loaded = [*map(self._load, listed.keys() - {part.name for part in kept})]
            self._revision = database.counter("catalog")
        self.parts = sorted([*kept, *loaded], key=_age)
        return loaded

    @contextmanager
    def new_part(self, contents: Contents) -> Iterator[PartWriter]:
        name = f"{self.prefix}-{secrets.token_hex(12)}"
        file = SpillFile(self._folder / name if self._folder else None, spills=self.spills)
        with self.database.explaining():
            try:
                writer = PartWriter(file.write, is_temporary=self._folder is None)
                yield writer
                reader = PartReader(writer.manifest, file.finish())
            except BaseException:
                self._unlink(name)
                raise
            finally:
                file.close()
        if writer.manifest.sections:
            insort(self.parts, Part(name, contents, writer.manifest, reader), key=_age)

    def uncommitted(self) -> list[PartCopy]:
        new = (part for part in self.parts if not part.version)
        return [PartCopy(part.contents, part.manifest, bytes(part.reader.data)) for part in new]

    def adopt(self, copies: Iterable[PartCopy]) -> None:
        """Adds parts that another process wrote."""
        for copy in copies:
            with self.new_part(copy.contents) as writer:
                writer.copy(copy.manifest, copy.data)

    def drop(self, parts: Iterable[Part]) -> None:
        for part in [*parts]:
            self.parts.remove(part)
            if part.version:
                self._dropped.append(part)
            else:
                self._unlink(part.name)

    @contextmanager
    def committing(self) -> Iterator[None]:
        """A write transaction that also lists the new parts, and drops those that went."""
        database = self.database
        with database.writing():
            yield
            changed = [part for part in self.parts if part.changed or not part.version]
            for part in changed:
                self._save(part)
            for part in self._dropped:
                database.execute("DELETE FROM parts WHERE name = ?", part.name)
            if changed or self._dropped:
                self._revision += database.counter("catalog") == self._revision
                database.count("catalog")
            # If Ctrl-C comes just after the commit, `rollback` must not delete what is now listed.
            self._unsure = changed
            for part in changed:
                part.version, part.changed = part.version + 1, False
        self._unsure = []
        while self._dropped:
            self._unlink(self._dropped.pop().name)

    def commit(self) -> None:
        with self.committing():
            pass

    def rollback(self) -> None:
        """Forgets every change since the last commit."""
        self.drop(part for part in self.parts if not part.version)
        self.parts = [part for part in self.parts if not (part.changed or part in self._unsure)]
        self._dropped, self._unsure, self._revision = [], [], -1

    def unlisted(self, prefix: str) -> list[Path]:
        """The files that a crash left behind, or that another process is about to commit."""
        if not (self._folder and self._folder.is_dir()):
            return []
        listed = {name for (name,) in self.database.execute("SELECT name FROM parts")}
        listed.update(part.name for part in self.parts if not part.version)
        return [path for path in self._folder.glob(f"{prefix}-*") if path.name not in listed]

    def sweep(self, prefix: str) -> None:
        """Deletes unlisted files. Call it with the lock that writers of `prefix` hold."""
        for path in self.unlisted(prefix):
            self._unlink(path.name)

    def _load(self, name: str) -> Part:
        query = "SELECT version, body, data FROM parts WHERE name = ?"
        [(version, body, data)] = self.database.execute(query, name)
        contents, manifest = self.database.cipher.decrypt(body, tuple[Contents, Manifest])
        if self._folder is None:
            data = self._nameless[name]
        elif data is None:
            try:
                with (self._folder / name).open("rb") as file:
                    data = mapped(file)
            except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
                raise DamagedPartError from None
        return Part(name, contents, manifest, PartReader(manifest, data), version)

    def _save(self, part: Part) -> None:
        database, data = self.database, part.reader.data
        body = database.cipher.encrypt((part.contents, part.manifest))
        if part.version:
            statement = "UPDATE parts SET version = version + 1, body = ? WHERE name = ?"
            database.execute(statement, body, part.name)
        else:
            if self._folder is None:
                self._nameless[part.name] = data
            inline = data if isinstance(data, bytes) and self._folder else None
            database.execute("INSERT INTO parts VALUES (?, 1, ?, ?)", part.name, body, inline)

    def _unlink(self, name: str) -> None:
        self._nameless.pop(name, None)
        if self._folder:
            with suppress(OSError):  # a later sweep tries again
                (self._folder / name).unlink()


def _age(part: Part) -> int:
    return part.contents.stored
