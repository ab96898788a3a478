"""Reads a backend from its bookmark on, and produces spans, gaps and the next bookmark."""

import hashlib
from collections.abc import Iterable, Iterator

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import RawSpan
from leakline.model.time import SECOND
from leakline.sources.backends.backend import Backend, File, Item, Missed, Reached, Window, failed
from leakline.sources.backends.bookmark import Bookmark, merged, plan
from leakline.sources.files import gaps
from leakline.sources.files.compression import Growth
from leakline.sources.files.files import stream_of, unwrap
from leakline.sources.files.record import Record
from leakline.sources.files.records import UnknownFormatError
from leakline.sources.files.values import parse_moment, plain
from leakline.sources.traces.formats import Sequels, spans_in
from leakline.sources.traces.formats.dispatch import Dispatcher, Found


def period(settings: Settings, now: int) -> tuple[int | None, int]:
    """The `since` and `until` settings, in nanoseconds since the epoch."""

    def moment(name: str, text: str | None) -> int | None:
        try:
            return None if text is None else max(0, parse_moment(text, now))
        except ValueError as error:
            raise LeaklineError(f"--{name}: {error}") from None

    since, until = moment("since", settings.since), moment("until", settings.until)
    until = now if until is None else min(until, now)
    if since is not None and since >= until:
        raise LeaklineError("--since must be earlier than --until, and in the past")
    return since, until


class Fetch:
    """One reading of `backend` up to `until`.

    `is_now` says that `until` is the present. The reading then goes `overlap` seconds further, in
    case the backend's clock is ahead.
    """

    def __init__(
        self,
        backend: Backend,
        bookmark: Bookmark | None,
        since: int | None,
        until: int,
        *,
        overlap: float,
        is_now: bool,
    ) -> None:
        if since is None and bookmark is None and backend.needs_since:
            raise LeaklineError(f"{backend.name}: say how far back to read, as in --since 7d")
        if since is None:
            since = bookmark.read.since if bookmark else 0
        before = bookmark or Bookmark(Window(since, since))
        margin = int(overlap * SECOND)
        self._backend = backend
        self._windows, self._holes = plan(before, Window(since, until + is_now * margin), margin)
        self._read = Window(min(since, before.read.since), max(until, before.read.until))
        self._horizon = self._read.until - margin
        self._recent = dict(before.recent)
        self._sequels = Sequels()
        self._answered = False
        self.missed: list[Gap] = []
        """Why parts of the period were not read. They are not among what `spans` yields."""

    @property
    def bookmark(self) -> Bookmark:
        """Where the next reading starts. Save it only after the spans are stored."""
        holes = (Window(hole.since, min(hole.until, self._read.until)) for hole in self._holes)
        recent = {key: time for key, time in self._recent.items() if time >= self._horizon}
        return Bookmark(self._read, tuple(merged(holes)), recent)

    def spans(self) -> Iterator[Found]:
        """Yield the spans not read before. Raises `LeaklineError` if every request failed."""
        failure = None
        for window in self._windows:
            try:
                yield from self._read_window(window)
            except LeaklineError as error:
                failure = error
        if failure and not self._answered:
            raise failure
        yield from self._sequels.missing()

    def _read_window(self, window: Window) -> Iterator[Found]:
        name = self._backend.name
        dispatcher = Dispatcher(name, self._sequels)
        try:
            for item in _checked(self._backend.read(window), name):
                self._answered = True
                match item:
                    case Reached():
                        window = Window(item.time, window.until)
                    case Missed():
                        self._miss(item)
                    case File():
                        yield from self._file(item)
                    case Gap():
                        yield item
                    case _:
                        yield from self._unseen(dispatcher.spans([_record(item, name)]))
        except LeaklineError as error:
            self._miss(failed(name, window, str(error).removeprefix(f"{name}: ")))
            raise
        self._answered = True

    def _miss(self, missed: Missed) -> None:
        self._holes.append(missed.window)
        self.missed.append(missed.gap)

    def _unseen(self, found: Iterable[Found]) -> Iterator[Found]:
        """Leave out the spans that an earlier, overlapping reading already gave."""
        for item in found:
            if isinstance(item, RawSpan):
                # With its end, so that a span that was still running is read again when whole.
                key, time = _hash(item.trace_id, item.span_id, item.end), item.end or item.start
                if key in self._recent:
                    continue
                if time and time >= self._horizon:
                    self._recent[key] = time
            yield item

    def _file(self, file: File) -> Iterator[Found]:
        if (key := _hash(file.name, file.modified)) in self._recent:
            return
        try:
            yield from spans_in(unwrap(file.name, stream_of(file.chunks), Growth()), self._sequels)
        except UnknownFormatError:
            if file.name == self._backend.name:
                raise
            yield gaps.not_traces(file.name)
        except LeaklineError as error:
            second = Window(file.modified, file.modified + SECOND)
            self._miss(failed(self._backend.name, second, str(error)))
            return
        self._recent[key] = file.modified


def _checked(items: Iterator[Item], name: str) -> Iterator[Item]:
    """Turn the exceptions that a reply of the wrong shape causes into one clear error."""
    try:
        yield from items
    except (LookupError, TypeError, AttributeError, ValueError):
        raise LeaklineError(f"{name}: its answer is not that of this kind of backend") from None


def _record(value: object, source: str) -> Record | Gap:
    try:
        return Record(0, plain(value))
    except ValueError as error:
        return gaps.damaged(source, None, str(error))


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest())
