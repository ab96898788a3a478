"""A progress bar on stderr, drawn only on a terminal and only once a run has proved long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leakline.processes import FORK_LOCK, ForkSafeThread

DELAY = 1.0
"""Seconds before the bar appears."""


@contextmanager
def progress_bar() -> Iterator[Callable[[int], None] | None]:
    """Yields the function to call with the number of records read so far."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    bar = _Bar()
    bar.start()
    try:
        yield bar.advance_to
    finally:
        bar.done.set()
        bar.join()


class _Bar(ForkSafeThread):
    """Drawn by its own thread, so that it keeps moving while nothing is being read."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.done = threading.Event()
        self._records = 0

    def advance_to(self, records: int) -> None:
        self._records = records

    def run(self) -> None:
        if self.done.wait(DELAY):
            return
        with FORK_LOCK:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            columns = (BarColumn(), "{task.completed:,} records read", TimeElapsedColumn())
            console = Console(stderr=True)
            progress = Progress(
                *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
            )
            task = progress.add_task("", total=None, completed=self._records)
            progress.start()
        try:
            while not self.done.wait(0.2):
                with FORK_LOCK:
                    progress.update(task, completed=self._records, refresh=True)
        finally:
            progress.stop()
