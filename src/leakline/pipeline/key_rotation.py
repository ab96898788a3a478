"""Changes every key of a state: that of the database, those of the parts, and that of the hashes.

A hash cannot be undone, so each stored one is hashed once more under a new key, which look-ups
then apply too. The parts are copied first, while servers and sensors carry on. One transaction
then puts the copies in their place, so a crash leaves the old state or the new one.
"""

from typing import Any

import numpy as np
from msgspec import structs

from leakline.pipeline import maintenance
from leakline.pipeline.recording import FINDING_IDS
from leakline.pipeline.units import DEPENDENTS, POSITIONS, TIMES, as_array
from leakline.storage import catch_up, files
from leakline.storage.catalog import Part
from leakline.storage.ciphers import KeyHasher, Keys, extended_key
from leakline.storage.database import Database
from leakline.storage.encryption import StateCipher
from leakline.storage.locks import run_lock, writer_lock
from leakline.storage.outcomes import Outcome, rewrite_outcomes
from leakline.storage.parts import PartWriter, Section
from leakline.storage.store import HASH_KEY, Store, as_entries

_ENCRYPTED_TABLES = ("batches", "events", "outbox", "outcomes", "parts", "records")
_ID_COLUMNS = (
    ("waiting", "unit"),
    ("due", "unit"),
    ("outcomes", "unit"),
    ("outcomes", "audience"),
    ("outcome_pairs", "pair"),
)
"""The tables and columns of the database that hold hashes."""


def rotate_key(database: Database, secret: str | None = None) -> None:
    """Without a `secret`, a random one replaces the state's key file. With one, that file goes."""
    with run_lock(database):
        old = Store(database, maintenance.RUN_FILES)
        new = Store(database, maintenance.RUN_FILES, extended_key(old.hash_key))
        copies: dict[Part, list[Part]] = {}
        try:
            _copy_parts(old, new, copies)
            with writer_lock(database):
                _copy_parts(old, new, copies)  # what a server has changed meanwhile is little
                _switch(new, secret)
                maintenance.sweep(old)
        finally:
            new.rollback()
    database.scrub()


def _copy_parts(old: Store, new: Store, copies: dict[Part, list[Part]]) -> None:
    """Brings `new` up to date with `old`. `copies` has what was made of each part so far."""
    old.refresh()
    for gone in copies.keys() - {*old.parts}:
        new.drop(copies.pop(gone))
    for part in (part for part in old.parts if part not in copies):
        before = {*new.parts}
        with new.new_part(part.contents) as writer:
            part.reader.verify()
            for name in part.manifest.sections:
                _copy_section(part, name, writer, new.hasher)
        copies[part] = [*{*new.parts} - before]


def _copy_section(part: Part, name: str, writer: PartWriter, hasher: KeyHasher) -> None:
    reader, source = part.reader, part.manifest.sections[name]
    keys, numbers = reader.between(name, 0, 2**64 - 1)
    if not len(keys):
        return
    if name == POSITIONS or name.startswith("facts."):
        keys = _rehashed_ids(hasher, keys)
    elif name != TIMES:
        keys = hasher.rehashed(keys)
    if name == TIMES or name.startswith(DEPENDENTS):
        numbers = _rehashed_ids(hasher, numbers.astype(np.uint64))

    section, every = Section(source.kind, limit=source.limit), np.arange(source.count)
    if source.kind == "records":
        writer.write_blocks(section, (block for block, _ in reader.blocks(name, every)))
    elif source.kind == "postings":
        writer.write_entries(section, as_entries(reader.entries(name, every)))
    if source.kind != "pairs":  # deleted pairs were left out, but records keep their numbers
        section.deleted = {*source.deleted}
    writer.add_keys(writer.add_section(name, section), keys, numbers)


def _rehashed_ids(hasher: KeyHasher, ids: Keys) -> Keys:
    """An id is a hash without its last bit."""
    return hasher.rehashed(ids << np.uint64(1)) >> np.uint64(1)


def _switch(new: Store, secret: str | None) -> None:
    database, new_secret = new.database, secret or files.new_secret()
    directory, cipher = database.directory, StateCipher(new_secret)
    assert directory
    with database.guarded():
        with database.writing():
            if secret is None:  # whoever opens the state after a crash finds it there
                files.replace(directory / files.NEXT_KEY, f"{new_secret}\n".encode())
            database.execute("DELETE FROM parts")
            new.commit()
            HASH_KEY.put(database, "", new.hash_key, expires=False)
            _rehash_database(database, new.hasher)
            _reencrypt_database(database, cipher)
            database.set_counter("key_check", cipher.check)
            for counter in ("catalog", "removals", "revision"):  # so that every cache is renewed
                database.count(counter)
        database.use_cipher(cipher)
        if secret is None:
            database.adopt_next_key()
        else:
            (directory / files.KEY).unlink(missing_ok=True)


def _rehash_database(database: Database, hasher: KeyHasher) -> None:
    listed = FINDING_IDS.all(database)
    query = " UNION ".join(f"SELECT {column} FROM {table}" for table, column in _ID_COLUMNS)
    old = [*(n for (n,) in database.execute(query) if n is not None), *map(int, listed)]
    new = dict(zip(old, _rehashed_ids(hasher, as_array(old)).tolist(), strict=True))

    def with_new_audience(_: int, outcome: Outcome) -> Outcome:
        if outcome.audience is None:
            return outcome
        return structs.replace(outcome, audience=new[outcome.audience])

    database.define("rehashed", new.get)
    for table, column in _ID_COLUMNS:
        database.execute(f"UPDATE {table} SET {column} = rehashed({column})")
    rewrite_outcomes(database, with_new_audience)
    for pair, finding_ids in listed.items():
        FINDING_IDS.delete(database, pair)
        FINDING_IDS.put(database, str(new[int(pair)]), finding_ids)
    if (work := catch_up.pending(database)) and work.audience is not None:
        catch_up.save(database, structs.replace(work, audience=-1))  # they are in another order now


def _reencrypt_database(database: Database, new: StateCipher) -> None:
    old = database.cipher
    for table in _ENCRYPTED_TABLES:
        for (number,) in database.execute(f"SELECT rowid FROM {table}"):
            [(body,)] = database.execute(f"SELECT body FROM {table} WHERE rowid = ?", number)
            statement = f"UPDATE {table} SET body = ? WHERE rowid = ?"
            database.execute(statement, new.encrypt_bytes(old.decrypt_bytes(body)), number)
            if table == "records":
                [(kind,)] = database.execute("SELECT kind FROM records WHERE rowid = ?", number)
                key, _ = old.decrypt(body, tuple[str, Any])
                statement = "UPDATE records SET id = ? WHERE rowid = ?"
                database.execute(statement, new.lookup(f"{kind} {key}"), number)
