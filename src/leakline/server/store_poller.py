"""`--store`: keeps the monitor's knowledge of a memory store up to date."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.pipeline.intake import Intake
from leakline.pipeline.missing_rows import Reading
from leakline.pipeline.monitor import Monitor
from leakline.rules.ruleset import RuleSet
from leakline.server.failures import explained
from leakline.sources.stores.engine import Store
from leakline.sources.stores.several import Opener, openers

_logger = logging.getLogger("leakline")


@contextmanager
def polling_stores(
    targets: Sequence[str], monitor: Monitor, settings: Settings, rules: RuleSet
) -> Iterator[None]:
    """Read the stores now, which may raise, and then on an interval, where a failure is a gap.

    Each store has a thread of its own, so that one that hangs does not hold up the others.
    """
    if "-" in targets:
        raise LeaklineError("--store cannot be standard input here, since it is read repeatedly")
    stopped = threading.Event()

    def keep_reading(opener: Opener, label: str) -> None:
        last_failure = ""
        while not stopped.wait(settings.server.store_interval):
            failure = ""
            try:
                _read(opener(), label, monitor, settings, rules)
            except Exception as error:
                failure = explained(error)
                monitor.set_gaps(label, [_stale(failure)])
            if failure not in ("", last_failure) and not stopped.is_set():
                _logger.error("cannot read the store again: %s", failure)
            last_failure = failure

    threads = []
    for number, opener in enumerate(openers(targets, settings.store)):
        label = f"store {number}"
        _read(opener(), label, monitor, settings, rules)
        threads.append(threading.Thread(None, keep_reading, "leakline-store", (opener, label)))
    for thread in threads:
        thread.daemon = True  # never joined, since a store that hangs must not hold up a shutdown
        thread.start()
    try:
        yield
    finally:
        stopped.set()


def _read(store: Store, label: str, monitor: Monitor, settings: Settings, rules: RuleSet) -> None:
    # The rows go in together, since half of a store can make a template look like one user's text.
    intake, reading = Intake(settings, rules), Reading(settings)
    for observation in store.read():
        intake.add(observation)
    reading.add(facts := intake.take())
    facts.extend(monitor.changes_in(reading))
    gaps, facts.gaps = facts.gaps, []  # stored, they would add up with every reading
    monitor.submit(facts)
    monitor.set_gaps(label, gaps)


def _stale(cause: str) -> Gap:
    return Gap(
        "store_unreadable",
        f"The store could not be read again, so its newest rows are unknown: {cause}",
        "check the store; Leakline keeps trying",
        error=True,
    )
