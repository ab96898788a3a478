"""A process that takes one stretch of a scan (see `parallel`), and its parent's handle on it.

It is a plain subprocess, since `multiprocessing` would run the user's own script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from msgspec import Struct

from leakline.api import sources
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.facts import Facts
from leakline.pipeline.batching import Batches, starting_with
from leakline.pipeline.tracing import Traces
from leakline.rules.ruleset import RuleSet
from leakline.sources.files.parts import Part

_STOPPED = "a worker process stopped, perhaps for lack of memory: set workers = 1 to do without"


class Assignment(Struct, frozen=True):
    inputs: Sequence[str | Part]
    named: Sequence[str]
    position: int
    settings: Settings
    rules: RuleSet
    share: float


class Worker:
    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a traceback might quote content
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass  # leaving the block closes the pipes and waits

    def send(self, request: object) -> None:
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
        except OSError:
            raise LeaklineError(_STOPPED) from None

    def receive(self) -> Any:
        try:
            reply = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            raise LeaklineError(_STOPPED) from None
        if isinstance(reply, LeaklineError):
            raise reply
        return reply

    def batches(self) -> Iterator[Facts]:
        return iter(self.receive, None)


def main() -> None:
    gc.disable()  # facts hold no cycles
    replies, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(reply: object) -> None:
        replies.write(pickle.dumps(reply))
        replies.flush()

    try:
        _work(lambda: pickle.load(sys.stdin.buffer), send)
    except LeaklineError as error:
        send(LeaklineError(str(error)))


def _work(receive: Callable[[], Any], send: Callable[[object], None]) -> None:
    from leakline.sources.traces.formats import Sequels

    job: Assignment = receive()
    observations = sources.traces_in(job.inputs, job.named, sequels := Sequels())
    batches = Batches(observations, job.settings, job.rules, share=job.share)
    read = [next(batches)]
    send(batches.is_finished)
    if not receive():  # the whole input does not fit in memory
        for facts in starting_with(read, batches):
            send(facts)
        send(None)
        send(sequels)
        return
    facts = read.pop()
    send(sequels)
    traces = Traces(facts.spans, job.settings, job.rules)
    send([*traces.spans])
    send(traces.remove(receive()))  # those that other processes have spans of too
    send(traces.traced(beside=facts, position=job.position))
    send(traces.remove(receive()))  # those that the report shows
