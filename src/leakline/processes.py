"""Spreads work over forked processes, which share the parent's memory and need no start-up.

Forking is unsafe beside other threads, and impossible on Windows. The work then stays in the
calling process, and gives the same results.
"""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

from leakline.model.errors import LeaklineError

Item = TypeVar("Item")
Result = TypeVar("Result")
Map: TypeAlias = Callable[..., Iterator[Any]]

WORKER_STOPPED = (
    "a worker process stopped, perhaps for lack of memory: set workers = 1 to do without"
)
_MOST_PROCESSES = 8
"""With more, the parent that collects their results is the bottleneck."""

_work: Callable[[Any], Any]
"""In a child, the function that it inherited."""


FORK_LOCK = threading.Lock()
"""Held while this process forks."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=FORK_LOCK.acquire,
        after_in_parent=FORK_LOCK.release,
        after_in_child=FORK_LOCK.release,
    )


class ForkSafeThread(threading.Thread):
    """A thread that works only while it holds `FORK_LOCK`, so that no fork finds it midway."""


def can_fork() -> bool:
    others = (each for each in threading.enumerate() if each is not threading.current_thread())
    return hasattr(os, "fork") and all(isinstance(each, ForkSafeThread) for each in others)


def allowed_processes(setting: int | None) -> int:
    """How many processes may work at once. `setting` is the user's `workers`."""
    from multiprocessing import current_process

    if current_process().daemon:  # which may have no children
        return 1
    return usable_cores(setting)


def usable_cores(setting: int | None) -> int:
    """The user's `workers`, or else one for each core, up to a limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return setting or min(cores or 1, _MOST_PROCESSES)


def usable_processes(setting: int | None) -> int:
    """How many processes may share work by forking."""
    return allowed_processes(setting) if can_fork() else 1


@contextmanager
def threaded_map(threads: int) -> Iterator[Map]:
    """Gives a `map` for work in NumPy, which lets threads run at once. They end with the block."""
    if threads == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        yield pool.map


def forked_map(
    work: Callable[[Item], Result], items: Iterable[Item], processes: int
) -> Iterator[Result]:
    """Like `map`. Items and results are pickled, but `work` and all that it refers to are not.

    The children see memory as it was when the first result was asked for.
    """
    rest = iter(items)
    opening = [*islice(rest, 2 if processes > 1 else 0)]
    if len(opening) < 2:
        yield from map(work, chain(opening, rest))
        return
    from concurrent.futures import Future  # slow to import, and small inputs do without
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(processes, get_context("fork"), _inherit, (work,))
    running = deque[Future[Result]]()
    try:
        for item in chain(opening, rest):
            running.append(pool.submit(_call, item))
            if len(running) > processes:  # more would only pile up results in memory
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise LeaklineError(WORKER_STOPPED) from None
    finally:
        pool.shutdown(cancel_futures=True)


def prepare_child() -> None:
    """What every worker process does first. It leaves Ctrl-C to its parent, and collects no
    garbage by itself, since facts hold no cycles."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # or a collection would write to, and so copy, all of the parent's objects
    gc.disable()


def _inherit(work: Callable[[Any], Any]) -> None:
    """Sets up a child of a pool, which ends when its parent does."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    prepare_child()
    threading.Thread(target=end_with_parent, daemon=True).start()


def _call(item: Any) -> Any:
    try:
        return _work(item)
    finally:
        gc.collect()  # which is quick between items, when few objects are alive
