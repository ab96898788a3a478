"""Leakline tells you when one user's data reached another in a multi-user LLM agent.

The names here are the whole public interface. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from leakline.version import __version__

if TYPE_CHECKING:
    from leakline.api import audit, scan
    from leakline.model.errors import LeaklineError
    from leakline.model.findings import Finding
    from leakline.model.report import Report
    from leakline.sensor.caller import acting_as
    from leakline.sensor.sensor import Sensor

__all__ = [
    "Finding",
    "LeaklineError",
    "Report",
    "Sensor",
    "__version__",
    "acting_as",
    "audit",
    "scan",
]

_HOMES = {
    "Finding": "leakline.model.findings",
    "LeaklineError": "leakline.model.errors",
    "Report": "leakline.model.report",
    "Sensor": "leakline.sensor.sensor",
    "acting_as": "leakline.sensor.caller",
    "audit": "leakline.api",
    "scan": "leakline.api",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'leakline' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
        return value


def __dir__() -> list[str]:
    return __all__
