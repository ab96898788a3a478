"""Where each backend was last read up to, kept in the state."""

from leakline.sources.backends.backend import Backend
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
        _BOOKMARKS.put(database, _key(backend), bookmark, expires=False)


def _key(backend: Backend) -> str:
    return f"{backend.name} {backend.account}"
