"""Answers the live page, a view at a time. These routes are its own, and no public API."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from leakline.pipeline.monitor import Monitor
from leakline.report.html.index import FindingIndex
from leakline.report.html.quarantine import QuarantineIndex
from leakline.report.html.query import Query
from leakline.report.html.views import Answer, Views
from leakline.report.json import encoded
from leakline.server.receiver import Receiver
from leakline.server.replies import JSON
from leakline.storage.errors import NotFoundError


class PageData:
    """Keeps its indexes between requests, until the findings or the quarantines change."""

    def __init__(self, monitor: Monitor, receiver: Receiver) -> None:
        self._monitor = monitor
        self._receiver = receiver
        self._settings = receiver.settings
        self._findings: FindingIndex | None = None
        self._quarantines: QuarantineIndex | None = None

    def answer(self, request: Request) -> Response:
        try:
            query = msgspec.convert(dict(request.query_params), Query, strict=False)
        except msgspec.ValidationError as error:
            raise HTTPException(400, f"the query is not valid: {error}") from None
        views, quarantines = self._current()
        known: dict[str, Callable[[Query], object]] = {
            "summary": partial(self._summary, views, quarantines),
            "charts": views.charts,
            "incidents": views.incidents,
            "incident": views.incident,
            "incident_csv": views.incident_csv,
            "findings": views.findings,
            "finding": views.finding,
            "trace": views.trace,
            "principals": views.principals,
            "principal": views.principal,
            "principal_csv": views.principal_csv,
            "sessions": partial(quarantines.sessions, views),
            "session": partial(self._session, views, quarantines),
        }
        if (view := known.get(request.path_params["view"])) is None:
            raise HTTPException(404, "the page has no such view; reload it")
        return Response(encoded(view(query)), media_type=JSON)

    def _current(self) -> tuple[Views, QuarantineIndex]:
        report, listed = self._monitor.report(), self._monitor.quarantines()
        findings, quarantines = self._findings, self._quarantines
        if findings is None or not findings.adopt(report):
            findings = self._findings = FindingIndex(report, self._settings.identity.aliases)
        if quarantines is None or not quarantines.covers(listed, findings):
            quarantines = self._quarantines = QuarantineIndex(listed, findings)
        return Views(report, self._settings, findings, quarantines.held_by_incident), quarantines

    def _summary(self, views: Views, quarantines: QuarantineIndex, query: Query) -> Answer:
        received = self._receiver.last_span_time
        return views.summary(query) | {
            "last_received": datetime.fromtimestamp(received, UTC) if received else None,
            "held": len(quarantines.held),
            "durable": self._settings.state.dir is not None,
            "now": datetime.now(UTC),  # the browser's clock may be wrong
        }

    def _session(self, views: Views, quarantines: QuarantineIndex, query: Query) -> Answer | None:
        try:
            return quarantines.session(views, self._monitor.quarantine(query.id))
        except NotFoundError:
            return None
