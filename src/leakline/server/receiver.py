"""Takes in export requests, whichever transport brought them, and answers once they are stored."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterable, Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import TypeAlias

from msgspec import Struct, structs
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.rules.ruleset import RuleSet
from leakline.server.batch_size import MAX_RECORDS, check_count
from leakline.server.failures import explained
from leakline.server.refusals import (
    EMPTY_REQUEST,
    LOST,
    MAX_REQUEST_BYTES,
    Reason,
    RefusalError,
    refusal_gap,
)

_logger = logging.getLogger("leakline")

SOURCE = "otlp"
"""One name for every transport, so that a batch sent again by another is still a repeat."""

MAX_HELD_BYTES = 2 * MAX_REQUEST_BYTES
"""Of all the requests that are arriving or waiting."""
MAX_BACKLOG = 20_000
"""Facts that are stored but not yet judged. It keeps an alert within seconds of its span."""
_REQUESTS_PER_WRITE = 64

Decode: TypeAlias = Callable[[bytes, str], Sequence[Observation]]
_Request: TypeAlias = tuple[Decode, bytes]


class _Receipt(Struct, frozen=True):
    accepted: int
    rejected: int
    first_cause: str


_Outcome: TypeAlias = _Receipt | RefusalError


class Receiver:
    """Belongs to one event loop. Requests that arrive during a write share the next one."""

    def __init__(self, monitor: Monitor, settings: Settings, rules: RuleSet) -> None:
        self.settings = settings
        self.accepted_spans = 0
        self.rejected_spans = 0
        self.refusals = Counter[Reason]()
        self.empty_requests = 0
        self.last_span_time = 0.0
        """When a span was last accepted, in seconds since the epoch."""
        self._monitor = monitor
        self._notices: dict[Gap, Gap] = {}
        self._new_intake = partial(Intake, settings, rules)
        self._intake = self._new_intake()
        self._held_bytes = 0
        self._waiting: dict[asyncio.Future[_Outcome], _Request] = {}
        self._writer: asyncio.Task[None] | None = None
        self._last_failure = ""

    async def receive(
        self, chunks: AsyncIterable[bytes], decode: Decode
    ) -> ExportTraceServiceResponse:
        """Return once the request's facts are in the state, or raise `RefusalError`."""
        receipt = await self._receipt(chunks, decode)
        if receipt.accepted:
            self.last_span_time = time.time()
        elif not receipt.rejected:
            self.empty_requests += 1
            self._show(EMPTY_REQUEST, self.empty_requests)
        self.accepted_spans += receipt.accepted
        self.rejected_spans += receipt.rejected
        if not receipt.rejected:
            return ExportTraceServiceResponse()
        return ExportTraceServiceResponse(
            partial_success=ExportTracePartialSuccess(
                rejected_spans=receipt.rejected, error_message=receipt.first_cause
            )
        )

    async def receive_logs(
        self, chunks: AsyncIterable[bytes], decode: Decode
    ) -> ExportLogsServiceResponse:
        """The same for log records. Most are ordinary lines, so a request may well yield none."""
        receipt = await self._receipt(chunks, decode)
        if not receipt.rejected:
            return ExportLogsServiceResponse()
        return ExportLogsServiceResponse(
            partial_success=ExportLogsPartialSuccess(
                rejected_log_records=receipt.rejected, error_message=receipt.first_cause
            )
        )

    async def _receipt(self, chunks: AsyncIterable[bytes], decode: Decode) -> _Receipt:
        try:
            return await self._admit(chunks, decode)
        except RefusalError as refusal:
            await self.count_refusal(refusal.reason)
            raise

    async def count_refusal(self, reason: Reason) -> None:
        """Show a refused request in the coverage, and keep it in the state if it is lost."""
        self.refusals[reason] += 1
        if reason in LOST:
            await asyncio.to_thread(self._monitor.losses.record, [refusal_gap(reason)])
        else:
            self._show(refusal_gap(reason), self.refusals[reason])

    def _show(self, gap: Gap, count: int) -> None:
        self._notices[gap] = structs.replace(gap, count=count, time=datetime.now(UTC))
        self._monitor.set_gaps("receiver", self._notices.values())

    async def _admit(self, chunks: AsyncIterable[bytes], decode: Decode) -> _Receipt:
        if self._monitor.backlog > MAX_BACKLOG:
            raise RefusalError("overloaded", "too many spans are waiting to be judged")
        parts, size = [], 0
        try:
            async for chunk in chunks:
                parts.append(chunk)
                size += len(chunk)
                self._held_bytes += len(chunk)
                if size > MAX_REQUEST_BYTES:
                    raise RefusalError.too_large()
                if self._held_bytes > MAX_HELD_BYTES:
                    raise RefusalError("overloaded", "too many requests are waiting to be stored")
            body = b"".join(parts)
            parts.clear()
            outcome = await self._stored((decode, body))
        finally:
            self._held_bytes -= size
        if isinstance(outcome, RefusalError):
            raise outcome
        return outcome

    async def _stored(self, request: _Request) -> _Outcome:
        answer: asyncio.Future[_Outcome] = asyncio.Future()
        self._waiting[answer] = request
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        try:
            return await answer
        finally:
            self._waiting.pop(answer, None)  # the sender gave up before its turn

    async def _write_waiting(self) -> None:
        while answers := [*islice(self._waiting, _REQUESTS_PER_WRITE)]:
            outcomes = await asyncio.to_thread(self._write, [*map(self._waiting.pop, answers)])
            for answer, outcome in zip(answers, outcomes, strict=True):
                if not answer.cancelled():
                    answer.set_result(outcome)

    def _write(self, requests: list[_Request]) -> list[_Outcome]:
        try:
            outcomes, unstored = [], 0
            for number, request in enumerate(requests, 1):
                outcomes.append(outcome := self._take_in(*request))
                unstored += outcome.accepted if isinstance(outcome, _Receipt) else 0
                if unstored >= MAX_RECORDS or (unstored and number == len(requests)):
                    self._monitor.submit(self._intake.take())
                    unstored, self._last_failure = 0, ""
        except Exception as error:
            self._intake = self._new_intake()
            if (failure := explained(error)) != self._last_failure:
                self._last_failure = failure
                _logger.error("refusing spans: %s", failure)
            return [RefusalError("unavailable", "the spans could not be stored") for _ in requests]
        if rejected := sum(each.rejected for each in outcomes if isinstance(each, _Receipt)):
            self._monitor.losses.record([_rejected(rejected)])
        return outcomes

    def _take_in(self, decode: Decode, body: bytes) -> _Outcome:
        try:
            decoded = decode(body, SOURCE)
            check_count(len(decoded))
        except RefusalError as refusal:
            return RefusalError(refusal.reason, str(refusal))  # a traceback would hold the body
        except LeaklineError as error:
            return RefusalError("malformed", str(error))
        causes = [cause for item in decoded if (cause := self._add(item))]
        return _Receipt(len(decoded) - len(causes), len(causes), causes[0] if causes else "")

    def _add(self, item: Observation) -> str | None:
        """Why `item` is rejected, if it is. One such span must not hold up its whole batch."""
        if isinstance(item, Gap) and item.kind == "damaged_record":
            return item.message
        if isinstance(item, Gap) and item.error:  # a sensor reports what it lost
            self._monitor.losses.record([item])
            return None
        try:
            self._intake.add(item)
        except Exception as error:
            return explained(error)
        return None


def _rejected(count: int) -> Gap:
    return Gap(
        "damaged_record",
        "could not be read",
        "read the cause in the exporter's log",
        count=count,
        unit="span",
        source=SOURCE,
        error=True,
    )
