"""`/metrics`, for Prometheus. No figure names a principal, a session or a finding."""

from collections.abc import Iterator
from typing import get_args

from msgspec import structs
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from leakline.pipeline.monitor import Monitor
from leakline.server.receiver import Receiver
from leakline.server.refusals import Reason

_MEANINGS = {
    "spans_accepted_total": "Spans that were stored, repeats included.",
    "spans_rejected_total": "Damaged spans in requests that were otherwise stored.",
    "requests_empty_total": "Export requests that held no spans.",
    "last_span_timestamp_seconds": "When a span was last accepted, or 0 if none has been.",
    "open_losses": "Kinds of loss that keep the verdict unchecked until they are acknowledged.",
    "facts": "Facts in the state.",
    "backlog": "Facts that are stored and not yet judged.",
    "waiting_traces": "Traces that wait for their root span.",
    "evicted_facts": "Facts that the retention limits have removed.",
    "open_quarantines": "Sessions in quarantine.",
    "pending_alerts": "Alerts that wait to be delivered.",
    "findings_total": "New findings.",
    "judging_failures_total": "Steps of judging that failed.",
    "alerts_sent_total": "Alerts that the webhook accepted.",
    "alert_failures_total": "Attempts to deliver an alert that failed.",
}


class _Figures(Collector):
    def __init__(self, monitor: Monitor, receiver: Receiver) -> None:
        self._monitor = monitor
        self._receiver = receiver

    def collect(self) -> Iterator[Metric]:
        values = structs.asdict(self._monitor.counters()) | {
            "spans_accepted_total": self._receiver.accepted_spans,
            "spans_rejected_total": self._receiver.rejected_spans,
            "requests_empty_total": self._receiver.empty_requests,
            "last_span_timestamp_seconds": self._receiver.last_span_time,
            "open_losses": len(self._monitor.losses.open()),
        }
        for name, meaning in _MEANINGS.items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield family(f"leakline_{name}", meaning, values[name])
        refused = CounterMetricFamily(
            "leakline_requests_refused_total", "Export requests turned away.", labels=["reason"]
        )
        for reason in get_args(Reason):
            refused.add_metric([reason], self._receiver.refusals[reason])
        yield refused


def registry_of(monitor: Monitor, receiver: Receiver) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Figures(monitor, receiver))
    ProcessCollector(registry=registry)
    return registry


def scrape(registry: CollectorRegistry, request: Request) -> Response:
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(registry), media_type=content_type)
