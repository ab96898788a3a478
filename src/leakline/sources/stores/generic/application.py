"""The application's own code, named as module:attribute and run with a time limit."""

import queue
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from msgspec import structs

from leakline.model.errors import LeaklineError
from leakline.sources.stores.engine import Retrieval

T = TypeVar("T")

_REFERENCE = re.compile(r"[\w.]+:[\w.]+")
_IMPORT_SECONDS = 300.0  # an application may load a model as it starts


class Application:
    """Runs the application's code on one thread with one event loop, and can stop waiting for it.

    It is imported on that thread too, since connections made on import are often bound to theirs.
    """

    def __init__(self, reference: str, timeout: float) -> None:
        self._reference = reference
        self._timeout = timeout
        self._jobs = _start_worker()

    def load(self) -> object:
        if not _REFERENCE.fullmatch(self._reference):
            raise LeaklineError(
                "a probe target is module:function as in myapp:search, a URL, an .http file or"
                " exec:COMMAND"
            )
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.insert(0, folder)
        try:
            return self._run(lambda: resolve_name(self._reference), _IMPORT_SECONDS)
        except (ImportError, AttributeError, SyntaxError) as error:
            raise LeaklineError(f"{self._reference} cannot be imported: {error}") from error
        except Exception as error:
            cause = type(error).__name__  # its text may hold the application's secrets
            raise LeaklineError(f"{self._reference} raised {cause} on import") from error

    def timed(self, retrieval: Retrieval) -> Retrieval:
        """The same retrieval path, run on the application's thread."""
        search, listing = retrieval.search, retrieval.listing
        return structs.replace(
            retrieval,
            search=lambda who, query: self._run(lambda: search(who, query), self._timeout),
            listing=listing and (lambda who: self._run(lambda: listing(who), self._timeout)),
        )

    def _run(self, call: Callable[[], T], timeout: float) -> T:
        outcome = Future[T]()
        with redirect_stdout(sys.stderr):  # what the application prints is not part of the report
            self._jobs.put((call, outcome))
            finished = wait([outcome], timeout).done
        if not finished:
            self._jobs = _start_worker()
            raise LeaklineError(f"{self._reference} got no answer in {timeout:g} s")
        return outcome.result()


def _start_worker() -> queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]:
    """Start a daemon thread that runs jobs. An executor's would block exit if a call hung."""
    jobs = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]()

    def work() -> None:
        while True:
            call, outcome = jobs.get()
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)
            except BaseException as error:  # such as sys.exit(), which must not end the audit
                outcome.set_exception(RuntimeError(type(error).__name__))

    threading.Thread(target=work, name="leakline-probe", daemon=True).start()
    return jobs
