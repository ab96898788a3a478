"""The format of the database. Every `body` is sealed, and every BLOB `id` is a keyed hash."""

APPLICATION_ID = int.from_bytes(b"Leak")

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # traffic: facts that count towards max_facts. evicted: facts lost to the retention.
        # deletions, erasures, revision: rise when batches go, a principal is forgotten, and the
        # report changes. events_end: the event log's length. key_check: tells a wrong key.
        "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
        # Ids are never reused, since readers follow the log by them.
        """CREATE TABLE batches (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            stored INTEGER NOT NULL,
            size INTEGER NOT NULL,
            traffic INTEGER NOT NULL,
            body BLOB NOT NULL)""",
        "CREATE INDEX batches_by_age ON batches (stored)",
        # A record that was never `touched` does not expire.
        """CREATE TABLE records (
            kind TEXT NOT NULL,
            id BLOB NOT NULL,
            touched INTEGER,
            body BLOB NOT NULL,
            PRIMARY KEY (kind, id))""",
        "CREATE INDEX records_by_age ON records (touched, kind)",
        "CREATE TABLE events (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
        """CREATE TABLE outbox (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            attempts INTEGER NOT NULL DEFAULT 0,
            due INTEGER NOT NULL DEFAULT 0,
            leased INTEGER NOT NULL DEFAULT 0,
            body BLOB NOT NULL)""",
    ),
)
"""The statements that lead to each version from the one before. Only ever add to the end."""

VERSION = len(MIGRATIONS)
