"""Calls the application's `on_finding`."""

import logging
from collections.abc import Callable
from inspect import iscoroutine

from leakline.model.findings import Finding

_logger = logging.getLogger("leakline")


def announce(on_finding: Callable[[Finding], object] | None, finding: Finding) -> None:
    """Whatever the callback raises is logged by its type, and the judging goes on."""
    try:
        if on_finding and iscoroutine(pending := on_finding(finding)):
            pending.close()
            _logger.warning("on_finding is async, so it did not run for %s", finding.id)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # even `sys.exit` or `pytest.fail`
        _logger.warning("on_finding raised %s for %s", type(error).__name__, finding.id)
