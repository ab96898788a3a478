"""Turns the bodies of export requests into facts, in this process or in a worker process."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeAlias

from msgspec import Struct, field

from leakline.api.worker import Worker
from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.facts import Facts
from leakline.model.observations import Observation
from leakline.pipeline.intake import Intake
from leakline.processes import allowed_processes
from leakline.rules.ruleset import RuleSet
from leakline.server.batch_size import MAX_RECORDS, check_count
from leakline.server.failures import explained
from leakline.server.refusals import Reason, RefusalError
from leakline.storage.packing import pack, unpack

_logger = logging.getLogger("leakline")

SOURCE = "otlp"
"""One name for every transport, so that a batch sent again by another is still a repeat."""
_OFFLOADED_BYTES = 1 << 14
"""Less is decoded in about the time that it takes to hand it to another process."""

Decode: TypeAlias = Callable[[bytes, str], Sequence[Observation]]
"""Takes a body and the name of its source. It is pickled, so it cannot be a closure."""
Request: TypeAlias = tuple[Decode, bytes]


class Receipt(Struct, frozen=True):
    """What became of one request."""

    accepted: int = 0
    rejected: int = 0
    cause: str = ""
    """Why it was refused, or why its first rejected record was."""
    refusal: Reason | None = None


class Decoded(Struct):
    receipts: list[Receipt] = []
    facts: Facts = field(default_factory=Facts)
    losses: list[Gap] = []
    """What sensors report that they lost."""


class Decoder:
    """Not thread-safe."""

    def __init__(self, settings: Settings, rules: RuleSet) -> None:
        self._new_intake = partial(Intake, settings, rules)
        self._intake = self._new_intake()

    def decode(self, requests: Sequence[Request]) -> Decoded:
        """Decodes the first request, and as many more as fit in memory with it."""
        decoded, accepted = Decoded(), 0
        try:
            for request in requests:
                decoded.receipts.append(receipt := self._take_in(*request, decoded.losses))
                if (accepted := accepted + receipt.accepted) >= MAX_RECORDS:
                    break
            decoded.facts = self._intake.take()
        except Exception:
            self._intake = self._new_intake()  # or the next requests would store half of these
            raise
        return decoded

    def _take_in(self, decode: Decode, body: bytes, losses: list[Gap]) -> Receipt:
        try:
            records = decode(body, SOURCE)
            check_count(len(records))
        except RefusalError as refusal:
            return Receipt(cause=str(refusal), refusal=refusal.reason)
        except LeaklineError as error:
            return Receipt(cause=str(error), refusal="malformed")
        causes = [cause for record in records if (cause := self._add(record, losses))]
        return Receipt(len(records) - len(causes), len(causes), causes[0] if causes else "")

    def _add(self, record: Observation, losses: list[Gap]) -> str | None:
        """Why `record` is rejected, if it is. One such span must not hold up its whole batch."""
        if isinstance(record, Gap) and record.kind == "damaged_record":
            return record.message
        if isinstance(record, Gap) and record.error:
            losses.append(record)
            return None
        try:
            self._intake.add(record)
        except Exception as error:
            return explained(error)
        return None


class OffloadingDecoder(Decoder):
    """Decoding is a third of a server's work, so a worker process does it for large requests.

    Make it before any thread, socket or database: the worker is then forked, which costs next to
    nothing, and inherits none of them. If the worker fails, decoding stays in this process.
    """

    def __init__(self, settings: Settings, rules: RuleSet) -> None:
        super().__init__(settings, rules)
        self._worker: Worker[Decoder] | None = None
        self._running = ExitStack()
        if allowed_processes(settings.workers) > 1:
            with self._surviving():
                worker = Worker(partial(_decoder_for_worker, settings, rules))
                self._worker = self._running.enter_context(worker)

    def decode(self, requests: Sequence[Request]) -> Decoded:
        if self._worker and sum(len(body) for _, body in requests) >= _OFFLOADED_BYTES:
            with self._surviving():
                decoded: Decoded = unpack(self._worker.call(_packed, requests)(), Decoded)
                return decoded
        return super().decode(requests)

    def close(self) -> None:
        self._worker = None
        self._running.close()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (LeaklineError, OSError):
            _logger.warning("the decoding process stopped; going on with one core")
            self.close()


def _decoder_for_worker(settings: Settings, rules: RuleSet) -> Decoder:
    gc.enable()  # a scan's workers do without, but this one may live for months
    gc.set_threshold(100_000)
    return Decoder(settings, rules)


def _packed(decoder: Decoder, requests: Sequence[Request]) -> bytes:
    """MessagePack is several times as quick as pickle for facts."""
    return pack(decoder.decode(requests))
