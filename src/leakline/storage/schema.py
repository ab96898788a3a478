"""The format of the database. Every `body` is encrypted, and every BLOB `id` is a keyed hash."""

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
    (
        # `batches` now holds only what is not yet in a part. So format 1's facts are moved into
        # parts as any others are, a few batches in each transaction.
        # migrated: the last of its batches. catalog, removals: rise when the parts change, and
        # when facts are evicted or erased.
        "INSERT INTO counters SELECT 'migrated', coalesce(max(id), 0) FROM batches",
        "INSERT INTO counters SELECT 'latest', coalesce(max(stored), 0) FROM batches",
        "DELETE FROM counters WHERE name IN ('traffic', 'deletions', 'erasures')",
        # `data` is the part itself if it is small. Otherwise it is a file of this name.
        """CREATE TABLE parts (
            name TEXT PRIMARY KEY,
            version INTEGER NOT NULL,
            body BLOB NOT NULL,
            data BLOB)""",
        # Traces that are stored but lack their root, with when their latest span arrived.
        "CREATE TABLE waiting (unit INTEGER PRIMARY KEY, stored INTEGER NOT NULL)",
        # Units that are stored, and are judged once all of their submission is.
        "CREATE TABLE due (unit INTEGER PRIMARY KEY)",
        """CREATE TABLE outcomes (
            id INTEGER PRIMARY KEY,
            unit INTEGER NOT NULL,
            judge INTEGER NOT NULL,
            audience INTEGER,
            has_copies INTEGER NOT NULL,
            touched INTEGER NOT NULL,
            body BLOB NOT NULL,
            UNIQUE (unit, judge))""",
        "CREATE INDEX outcomes_by_age ON outcomes (touched)",
        "CREATE INDEX suspects ON outcomes (judge, audience, unit) WHERE audience IS NOT NULL",
        "CREATE INDEX copied_rows ON outcomes (judge) WHERE has_copies",
        """CREATE TABLE outcome_pairs (
            pair INTEGER NOT NULL,
            outcome INTEGER NOT NULL REFERENCES outcomes ON DELETE CASCADE,
            PRIMARY KEY (pair, outcome)) WITHOUT ROWID""",
        "CREATE INDEX pairs_by_outcome ON outcome_pairs (outcome)",
    ),
    # Only parts differ: a new state hashes names in another way, and sections share records.
    (),
)
"""The statements that lead to each version from the one before. Only ever add to the end."""

VERSION = len(MIGRATIONS)
