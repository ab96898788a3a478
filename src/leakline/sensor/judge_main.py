"""The child process of `Sensor(state=DIR)`: answers the calls of `judge_process`.

When the host ends, or on SIGTERM, the child judges what it has stored, sends the alerts and exits.
"""

import logging
import math
import os
import signal
import threading
import time
from collections import deque
from contextlib import suppress
from typing import TypeVar

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.findings import Finding
from leakline.sensor import gaps
from leakline.sensor.channel import Channel, Reply
from leakline.sensor.fail_open import FailOpenMonitor

T = TypeVar("T")

_STEP_SECONDS = 0.2
_GRACE_SECONDS = 2.0
"""After SIGTERM. A service manager signals the host too, which still has its queue to store."""
_CLOSING_SECONDS = 30.0
"""What is not judged by then stays in the state's log, for the next process that opens it."""


class _RelayedGaps(gaps.GapLog):
    """Keeps gaps for the host, which logs them and counts them as its own."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting = deque[Gap]()

    def add(self, gap: Gap, *, lost: bool = True) -> None:
        self.waiting.append(gap)


class _RelayedLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.waiting = deque[tuple[int, str]]()

    def emit(self, record: logging.LogRecord) -> None:
        self.waiting.append((record.levelno, record.getMessage()))


class _Judge:
    """Judges on a thread of its own, so that storing never waits for a long step."""

    def __init__(self, settings: Settings) -> None:
        self._findings = deque[Finding]()
        self._gaps, self._log = _RelayedGaps(), _RelayedLog()
        logging.getLogger("leakline").addHandler(self._log)
        self._monitor = FailOpenMonitor(settings, self._findings.append, self._gaps)
        self._judging = threading.Lock()
        """A report waits for the step under way, so that its findings come with the report."""
        self._closing = threading.Event()
        self._stepper = threading.Thread(target=self._keep_judging, daemon=True)
        self._stepper.start()

    def answer(self, method: str, arguments: tuple[object, ...]) -> Reply:
        reply = Reply()
        try:
            if method == "close":
                self.close()
            elif method == "report":
                with self._judging:
                    reply.result = self._monitor.report()
            elif method != "step":
                reply.result = getattr(self._monitor, method)(*arguments)
        except Exception as error:
            reply.failure = gaps.cause(error)
        if not arguments:  # a call with observations may come from a store's thread
            reply.findings = _drained(self._findings)
        reply.gaps, reply.logged = _drained(self._gaps.waiting), _drained(self._log.waiting)
        return reply

    def close(self) -> None:
        self._closing.set()
        self._stepper.join()
        self._monitor.close()

    def _keep_judging(self) -> None:
        while not self._closing.wait(_STEP_SECONDS):
            try:
                with self._judging:
                    self._monitor.step()
            except Exception as error:
                self._gaps.add(gaps.failed(error))


def main() -> None:
    host, stop_at = os.getppid(), math.inf

    def stop_soon(*_: object) -> None:
        nonlocal stop_at
        stop_at = min(stop_at, time.monotonic() + _GRACE_SECONDS)

    signal.signal(signal.SIGTERM, stop_soon)
    channel = Channel(os.fdopen(0, "rb", 0), os.fdopen(os.dup(1), "wb", 0))
    os.dup2(2, 1)  # whatever a library prints must stay out of the channel
    judge, answering = _Judge(channel.receive()), threading.Lock()
    server = threading.Thread(target=_serve, args=(channel, judge, answering), daemon=True)
    server.start()
    # The channel alone does not show that the host has gone: its forks keep the pipes open.
    while server.is_alive() and os.getppid() == host and time.monotonic() < stop_at:
        server.join(_STEP_SECONDS)
    server.join(_STEP_SECONDS)  # for a last message that is still in the pipe

    deadline = threading.Timer(_CLOSING_SECONDS, os._exit, [1])
    deadline.daemon = True
    deadline.start()
    answering.acquire()  # for good: a host that lives on repeats its call to a new child
    judge.close()


def _serve(channel: Channel, judge: _Judge, answering: threading.Lock) -> None:
    """Answers calls until the host closes the sensor or the channel."""
    with suppress(EOFError, BrokenPipeError):
        channel.send(Reply())
        method = None
        while method != "close":
            method, arguments = channel.receive()
            with answering:
                reply = judge.answer(method, arguments)
            channel.send(reply)


def _drained(waiting: deque[T]) -> list[T]:
    return [waiting.popleft() for _ in range(len(waiting))]
