"""`--store`: keeps the monitor's knowledge of a memory store up to date."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.rules.ruleset import RuleSet
from leakline.server.failures import explained
from leakline.sources.stores.registry import open_store

_logger = logging.getLogger("leakline")


@contextmanager
def rereading(store: str, monitor: Monitor, settings: Settings, rules: RuleSet) -> Iterator[None]:
    """Read `store` now, which may raise, and then on an interval, where a failure is a gap."""
    if store == "-":
        raise LeaklineError("--store cannot be standard input here, since it is read repeatedly")
    stopped = threading.Event()

    def keep_reading() -> None:
        last_failure = ""
        while not stopped.wait(settings.server.store_interval):
            failure = ""
            try:
                _read(store, monitor, settings, rules)
            except Exception as error:
                failure = explained(error)
                monitor.set_gaps("store", [_stale(failure)])
            if failure not in ("", last_failure) and not stopped.is_set():
                _logger.error("cannot read the store again: %s", failure)
            last_failure = failure

    _read(store, monitor, settings, rules)
    # Never joined, since a store that hangs must not hold up a shutdown.
    threading.Thread(target=keep_reading, name="leakline-store", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _read(store: str, monitor: Monitor, settings: Settings, rules: RuleSet) -> None:
    # The rows go in together, since half of a store can make a template look like one user's text.
    # That may take longer than `monitor.known` holds for, so every text is fingerprinted.
    intake = Intake(settings, rules)
    for observation in open_store(store, settings.store).read():
        intake.add(observation)
    facts = intake.take()
    gaps, facts.gaps = facts.gaps, []  # stored, they would add up with every reading
    monitor.submit(facts)
    monitor.set_gaps("store", gaps)


def _stale(cause: str) -> Gap:
    return Gap(
        "store_unreadable",
        f"The store could not be read again, so its newest rows are unknown: {cause}",
        "check the store; Leakline keeps trying",
        error=True,
    )
