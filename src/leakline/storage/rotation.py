"""Changes the key of a state.

Every value in the database is encrypted afresh, in one transaction. Parts need no rewriting, since
each has a random key of its own, which is one of those values.
"""

from typing import Any

from leakline.storage import files
from leakline.storage.database import Database
from leakline.storage.encryption import StateCipher
from leakline.storage.locks import run_lock, writer_lock

_TABLES = ("batches", "events", "outbox", "outcomes", "parts", "records")


def rotate_key(database: Database, secret: str | None = None) -> None:
    """Without a `secret`, a random one replaces the state's key file. With one, that file goes."""
    directory = database.directory
    assert directory
    new_secret = secret or files.new_secret()
    with run_lock(database), writer_lock(database), database.guarded():
        with database.writing():
            if secret is None:  # whoever opens the state after a crash finds it there
                files.replace(directory / files.NEXT_KEY, f"{new_secret}\n".encode())
            _reencrypt_database(database, new := StateCipher(new_secret))
            database.set_counter("key_check", new.check)
            database.count("revision")
        database.use_cipher(new)
        if secret is None:
            database.adopt_next_key()
        else:
            (directory / files.KEY).unlink(missing_ok=True)
    database.scrub()


def _reencrypt_database(database: Database, new: StateCipher) -> None:
    old = database.cipher
    for table in _TABLES:
        for (number,) in database.execute(f"SELECT rowid FROM {table}"):
            [(body,)] = database.execute(f"SELECT body FROM {table} WHERE rowid = ?", number)
            statement = f"UPDATE {table} SET body = ? WHERE rowid = ?"
            database.execute(statement, new.encrypt_bytes(old.decrypt_bytes(body)), number)
            if table == "records":
                [(kind,)] = database.execute("SELECT kind FROM records WHERE rowid = ?", number)
                key, _ = old.decrypt(body, tuple[str, Any])
                statement = "UPDATE records SET id = ? WHERE rowid = ?"
                database.execute(statement, new.lookup(f"{kind} {key}"), number)
