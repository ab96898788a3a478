"""Where each backend was last read up to, kept in the state for the retention period."""

from leakline.model.coverage import Gap
from leakline.sources.backends.backend import Backend, failed
from leakline.sources.backends.bookmark import Bookmark
from leakline.storage.database import Database
from leakline.storage.records import Records

_BOOKMARKS = Records("bookmarks", Bookmark)


def load(database: Database, backend: Backend) -> Bookmark | None:
    with database.reading():
        return _BOOKMARKS.get(database, _key(backend))


def save(database: Database, backend: Backend, bookmark: Bookmark) -> None:
    """Call it only once the spans are stored. Stopping in between then repeats, and never loses."""
    with database.writing():
        _BOOKMARKS.put(database, _key(backend), bookmark)


def unfetched(database: Database) -> list[Gap]:
    """The periods that a run missed and no later run has fetched."""
    with database.reading():
        bookmarks = sorted(_BOOKMARKS.all(database).items())
    return [
        failed(key.partition("\0")[0], hole, "an earlier run did not get them").gap
        for key, bookmark in bookmarks
        for hole in bookmark.holes
    ]


def _key(backend: Backend) -> str:
    return f"{backend.name}\0{backend.account}"
