"""Takes in export requests, whichever transport brought them, and answers once they are stored."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterable
from datetime import UTC, datetime
from itertools import islice

from msgspec import structs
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
from leakline.pipeline.monitor import Monitor
from leakline.server.decoding import SOURCE, Decode, Decoder, Receipt, Request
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

MAX_HELD_BYTES = 2 * MAX_REQUEST_BYTES
"""Of all the requests that are arriving or waiting."""
MAX_BACKLOG = 20_000
"""Facts that are stored but not yet judged. It keeps an alert within seconds of its span."""
_REQUESTS_PER_WRITE = 64
_UNAVAILABLE = Receipt(cause="the spans could not be stored", refusal="unavailable")


class Receiver:
    """Belongs to one event loop. Requests that arrive during a write share the next one."""

    def __init__(self, monitor: Monitor, settings: Settings, decoder: Decoder) -> None:
        self.settings = settings
        self.accepted_spans = 0
        self.rejected_spans = 0
        self.refusals = Counter[Reason]()
        self.empty_requests = 0
        self.last_span_time = 0.0
        """When a span was last accepted, in seconds since the epoch."""
        self._monitor = monitor
        self._notices: dict[Gap, Gap] = {}
        self._decoder = decoder
        self._held_bytes = 0
        self._waiting: dict[asyncio.Future[Receipt], Request] = {}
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
                rejected_spans=receipt.rejected, error_message=receipt.cause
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
                rejected_log_records=receipt.rejected, error_message=receipt.cause
            )
        )

    async def _receipt(self, chunks: AsyncIterable[bytes], decode: Decode) -> Receipt:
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

    async def _admit(self, chunks: AsyncIterable[bytes], decode: Decode) -> Receipt:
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
            receipt = await self._stored((decode, body))
        finally:
            self._held_bytes -= size
        if receipt.refusal:
            raise RefusalError(receipt.refusal, receipt.cause)
        return receipt

    async def _stored(self, request: Request) -> Receipt:
        answer: asyncio.Future[Receipt] = asyncio.Future()
        self._waiting[answer] = request
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        try:
            return await answer
        finally:
            self._waiting.pop(answer, None)  # the sender gave up before its turn

    async def _write_waiting(self) -> None:
        while answers := [*islice(self._waiting, _REQUESTS_PER_WRITE)]:
            receipts = await asyncio.to_thread(self._write, [*map(self._waiting.pop, answers)])
            for answer, receipt in zip(answers, receipts, strict=True):
                if not answer.cancelled():
                    answer.set_result(receipt)

    def _write(self, requests: list[Request]) -> list[Receipt]:
        receipts: list[Receipt] = []
        try:
            while remaining := requests[len(receipts) :]:
                receipts += self._write_some(remaining)
        except Exception as error:
            if (failure := explained(error)) != self._last_failure:
                self._last_failure = failure
                _logger.error("refusing spans: %s", failure)
            receipts += [_UNAVAILABLE] * len(remaining)
        return receipts

    def _write_some(self, requests: list[Request]) -> list[Receipt]:
        decoded = self._decoder.decode(requests)
        if any(receipt.accepted for receipt in decoded.receipts):
            self._monitor.submit(decoded.facts)
            self._last_failure = ""
        if rejected := sum(receipt.rejected for receipt in decoded.receipts):
            decoded.losses.append(_rejected(rejected))
        if decoded.losses:
            self._monitor.losses.record(decoded.losses)
        return decoded.receipts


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
