"""The backends among a run's inputs."""

import time
from collections.abc import Iterator, Sequence

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.pipeline import bookmarks
from leakline.sources.backends.backend import Backend
from leakline.sources.backends.bookmark import Bookmark
from leakline.sources.backends.fetch import Fetch, period
from leakline.sources.backends.registry import open_backend
from leakline.storage.database import Database


class Backends:
    """With `resume`, each is read on from its bookmark in the state.

    A backend that cannot be read at all raises if it is the run's `only` input. Among several it
    is a gap, so that the others are still judged.
    """

    def __init__(
        self, urls: Sequence[str], settings: Settings, *, only: bool, resume: bool
    ) -> None:
        self._settings = settings
        self._only = only
        self._resume = resume and settings.state.dir is not None
        self._since, self._until = period(settings, time.time_ns())
        backends = [open_backend(url, settings.backend) for url in dict.fromkeys(urls)]
        self._fetches = [(backend, self._fetch(backend)) for backend in backends]
        self._reached: list[tuple[Backend, Bookmark]] = []

    def read(self) -> Iterator[Observation]:
        for backend, fetch in self._fetches:
            found = False
            try:
                for observation in fetch.spans():
                    found = True
                    yield observation
            except LeaklineError:
                if self._only:
                    raise
            yield from fetch.missed or ([] if found else [_nothing_new(backend.name)])
            self._reached.append((backend, fetch.bookmark))

    def save_bookmarks(self) -> None:
        if self._resume:
            with Database(self._settings.state) as database:
                for backend, bookmark in self._reached:
                    bookmarks.save(database, backend, bookmark)

    def _fetch(self, backend: Backend) -> Fetch:
        settings, bookmark = self._settings, None
        if self._resume:
            with Database(settings.state) as database:
                bookmark = bookmarks.load(database, backend)
        overlap, is_now = settings.backend.overlap, settings.until is None
        return Fetch(backend, bookmark, self._since, self._until, overlap=overlap, is_now=is_now)


def _nothing_new(source: str) -> Gap:
    return Gap(
        kind="empty_input",
        message="The backend has no spans in this period that were not read before",
        remedy="if you expected some, check the project and --since",
        source=source,
    )
