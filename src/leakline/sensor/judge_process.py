"""`Sensor(state=DIR)`: stores and judges in a child process, so that the host's GIL stays free.

This is the host's side. `judge_main` is the child, and `channel` carries the calls between them.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from leakline.config.settings import Settings
from leakline.model.callbacks import announce
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.sensor import gaps
from leakline.sensor.channel import Channel, Reply

_logger = logging.getLogger("leakline")

_BATCH = 500
"""Observations in one message. Pickling more would hold the GIL for over a millisecond or two."""
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; from leakline.sensor.judge_main import main; main()"
)


class ProcessLostError(LeaklineError):
    """The child could not be started, or ended without answering."""


class JudgeProcess:
    """Has a `FailOpenMonitor` in a child process do each call. Any thread may call it.

    A child that dies is replaced. The constructor raises `ProcessLostError` if none can be started.
    """

    def __init__(
        self,
        settings: Settings,
        on_finding: Callable[[Finding], object] | None,
        gap_log: gaps.GapLog,
    ) -> None:
        self._settings = settings
        self._on_finding = on_finding
        self._gap_log = gap_log
        self._directory = Path.cwd()
        self._lock = threading.Lock()
        self._closed = False
        self._child: _Child | None = _Child(settings, self._directory)

    def submit(self, observations: Iterable[Observation]) -> None:
        remaining = iter(observations)
        while batch := [*islice(remaining, _BATCH)]:
            try:
                self._call("submit", batch)
            except ProcessLostError as error:
                self._gap_log.add(gaps.not_stored(error, len(batch)))

    submit_store = submit

    def record_losses(self, losses: Iterable[Gap]) -> None:
        self._call("record_losses", [*losses])

    def step(self) -> None:
        """The child judges at its own pace, so this only collects its findings."""
        self._call("step")

    def report(self) -> Report:
        report: Report = self._call("report")
        return report

    def close(self) -> None:
        try:
            self._call("close")
        finally:
            with self._lock:
                self._closed = True
                if self._child:
                    self._child.end()

    def _call(self, method: str, *arguments: object) -> Any:
        with self._lock:
            if self._closed:
                raise LeaklineError("the sensor was closed first")
            try:
                reply = self._ask(method, arguments)
            except ProcessLostError:  # storing the same facts twice changes nothing
                _logger.warning("the sensor's judging process ended; starting another")
                reply = self._ask(method, arguments)
        for level, message in reply.logged:
            _logger.log(level, "%s", message)
        for gap in reply.gaps:
            self._gap_log.add(gap)
        for finding in reply.findings:  # outside the lock, so that it may ask for a report
            announce(self._on_finding, finding)
        if reply.failure:
            raise LeaklineError(reply.failure)
        return reply.result

    def _ask(self, method: str, arguments: tuple[object, ...]) -> Reply:
        child, self._child = self._child or _Child(self._settings, self._directory), None
        reply = child.ask((method, arguments))
        self._child = child
        return reply


class _Child:
    def __init__(self, settings: Settings, directory: Path) -> None:
        # In a frozen application or under uWSGI, `sys.executable` would start the host again.
        if getattr(sys, "frozen", False) or not Path(sys.executable).name.startswith("python"):
            raise ProcessLostError("this process was not started by a Python executable")
        # PYTHONPATH may load an auto-instrumentation. The child is given `sys.path` instead.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # a traceback might quote content
                cwd=directory,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the host, which then closes the sensor
            )
        except OSError as error:
            raise ProcessLostError(f"no process could be started: {error.strerror}") from None
        self._channel = Channel(self._process.stdout, self._process.stdin)
        self.ask(settings)

    def ask(self, message: object) -> Reply:
        """After any failure the channel is out of step, so the child is ended."""
        try:
            if self._process.poll() is not None:  # writing would raise SIGPIPE in the host
                raise EOFError
            self._channel.send(message)
            reply: Reply = self._channel.receive()
        except BaseException as error:
            self._process.kill()
            self.end()
            if isinstance(error, OSError | EOFError):
                raise ProcessLostError("the judging process ended") from None
            raise
        return reply

    def end(self) -> None:
        with suppress(OSError):
            self._channel.close()
        self._process.wait()
