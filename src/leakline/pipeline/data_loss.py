"""Records input that Leakline itself lost, such as a refused export or a sensor's dropped calls.

A loss is kept in the state. It makes the verdict `unchecked` for every reader of that state until
someone acknowledges it, or it is older than the retention period.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import structs

from leakline.model.coverage import Gap
from leakline.model.report import Report
from leakline.storage.database import Database
from leakline.storage.errors import NotFoundError, StateError
from leakline.storage.records import Records

Marker: TypeAlias = Literal["loss-unfinished", "loss-unrecorded"]
"""An empty file in the state's directory, which can be made when the database cannot be written."""

_MARKED: dict[Marker, Gap] = {
    "loss-unfinished": Gap(
        "sensor_gave_up",
        "A sensor gave up on its queued work when it was closed",
        "check that on_finding returns and that the state's disk responds",
    ),
    "loss-unrecorded": Gap(
        "not_stored",
        "Something was lost while the state could not be written",
        "check the state's disk, and read the log of the server or the application",
    ),
}
_OPEN = Records("losses", Gap)
_ACKNOWLEDGED = Records("acknowledged losses", Gap)


class LossLog:
    """The losses of one state. Those that differ only in count and time are added up."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, gaps: Iterable[Gap]) -> None:
        """Never raises: if the database cannot be written, a marker file is left instead."""
        now = datetime.now(UTC)
        if not (losses := [_as_loss(gap, now) for gap in gaps]):
            return
        try:
            with self._database.writing():
                for loss in losses:
                    self._add(_OPEN, loss)
        except StateError:
            leave_marker(self._database.directory, "loss-unrecorded")

    def acknowledge(self, loss_id: str) -> Gap:
        """Stop a loss from counting, until it happens again. May raise `NotFoundError`."""
        database = self._database
        with database.writing():
            marked = {loss.id: (path, loss) for path, loss in self._marked()}
            path, loss = marked.get(loss_id) or (None, _OPEN.get(database, loss_id))
            if loss is None:
                raise NotFoundError(f"{database.name} has no open gap with the id {loss_id}")
            _OPEN.delete(database, loss_id)
            self._add(_ACKNOWLEDGED, loss)
        if path:
            with database.guarded():
                path.unlink(missing_ok=True)
        return loss

    def open(self) -> list[Gap]:
        """The losses that still count, each with the command that acknowledges it."""
        with self._database.reading():
            losses = [*_OPEN.all(self._database).values(), *(loss for _, loss in self._marked())]
        return [
            structs.replace(loss, remedy=f"{loss.remedy}; then run: leakline acknowledge {loss.id}")
            for loss in sorted(losses, key=lambda loss: loss.id or "")
        ]

    def gaps(self) -> list[Gap]:
        """Every loss. One that was acknowledged is still listed, but counts against nothing."""
        with self._database.reading():
            settled = sorted(_ACKNOWLEDGED.all(self._database).items())
        remedy = "nothing to do: it was acknowledged"
        past = (structs.replace(loss, id=None, error=False, remedy=remedy) for _, loss in settled)
        return [*self.open(), *past]

    def _add(self, records: Records[Gap], loss: Gap) -> None:
        key = loss.id or ""
        if earlier := records.get(self._database, key):
            loss = structs.replace(loss, count=earlier.count + loss.count)
        records.put(self._database, key, loss)

    def _marked(self) -> list[tuple[Path, Gap]]:
        found = []
        if directory := self._database.directory:
            for name, gap in _MARKED.items():
                with suppress(OSError):
                    time = datetime.fromtimestamp((directory / name).stat().st_mtime, UTC)
                    found.append((directory / name, _as_loss(gap, time)))
        return found


def leave_marker(directory: Path | None, name: Marker) -> None:
    """Record a loss without touching the database, which may be what is stuck. Never raises."""
    if directory:
        with suppress(OSError):
            (directory / name).touch(mode=0o600)


def with_losses(database: Database, report: Report, more: Iterable[Gap] = ()) -> Report:
    """`report` with the state's losses and any `more` gaps, and with the verdict that follows."""
    if not (losses := [*LossLog(database).gaps(), *more]):
        return report
    coverage = structs.replace(report.coverage, gaps=(*losses, *report.coverage.gaps))
    return structs.replace(report, coverage=coverage).decided({})


def _as_loss(gap: Gap, time: datetime) -> Gap:
    loss_id = sha256(ascii((gap.kind, gap.message, gap.source)).encode()).hexdigest()[:12]
    return structs.replace(gap, id=loss_id, time=time, error=True, incomplete=False)
