"""Why an export request is turned away, and how the coverage says so."""

from typing import Literal, TypeAlias

from leakline.model.coverage import Gap
from leakline.sources.files.limits import MIB

MAX_REQUEST_BYTES = 64 * MIB
"""Both as it is sent and once it is decompressed, as the OTLP specification suggests."""

Reason: TypeAlias = Literal[
    "malformed",
    "unsupported",
    "too_large",
    "too_slow",
    "unauthorized",
    "other_boundary",
    "overloaded",
    "unavailable",
]

LOST: frozenset[Reason] = frozenset({"malformed", "unsupported", "too_large", "too_slow"})
"""The sender drops such a request, so it is a loss.

So does a sender without the token, but a stranger must not be able to change the verdict.
"""


class RefusalError(Exception):
    """Nothing of the request was kept. The text goes to the sender and quotes no content."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason

    @classmethod
    def too_large(cls) -> "RefusalError":
        return cls("too_large", f"the request is larger than {MAX_REQUEST_BYTES // MIB} MiB")


_CAUSE_AND_REMEDY: dict[Reason, tuple[str, str]] = {
    "malformed": ("could not be decoded", "read the error in the exporter's log"),
    "unsupported": (
        "had an unknown type or compression",
        "send protobuf or JSON, either plain or with gzip or deflate",
    ),
    "too_large": ("went over the size limit", "lower the exporter's batch size"),
    "too_slow": ("took too long to arrive", "check the network between exporter and server"),
    "unauthorized": (
        "lacked the right token or host name",
        "if the sender is yours, correct its Authorization header or its address",
    ),
    "other_boundary": (
        "came from a sensor with another boundary",
        "give the sensor and the server the same boundary",
    ),
    "overloaded": (
        "met an overloaded server",
        "check that the exporter retried; a Collector in between can queue a burst",
    ),
    "unavailable": (
        "could not be stored",
        "check the state's disk and the server's log, and that the exporter retried",
    ),
}


def refusal_gap(reason: Reason) -> Gap:
    cause, remedy = _CAUSE_AND_REMEDY[reason]
    outcome = "went unjudged" if reason in LOST else "got refused, since the server started"
    return Gap("refused_request", f"{cause} and {outcome}", remedy, unit="export request")


EMPTY_REQUEST = Gap(
    "empty_request",
    "held no spans, since the server started",
    "check that the sender exports traces to /v1/traces and logs to /v1/logs",
    unit="export request",
)
