"""Everything that a report's file must hold to answer the page without a server."""

from leakline.config.settings import Settings
from leakline.model.report import Report
from leakline.report.html.index import FindingIndex
from leakline.report.html.query import Query
from leakline.report.html.views import Answer, Views


def embedded_answers(report: Report, settings: Settings) -> Answer:
    """Views of one thing are answered in advance. scripts/embedded.js filters and pages lists."""
    index = FindingIndex(report, settings.identity.aliases)
    views, everything = Views(report, settings, index), Query()
    incidents = [Query(id=each.id) for each in (*report.incidents, *report.closed_incidents)]
    principals = [Query(id=row.id) for row in index.principals]
    return {
        "summary": views.summary(everything),
        "charts": views.charts(everything),
        "incidents": [(views.incident(each), views.incident_csv(each)) for each in incidents],
        "principals": [(views.principal(each), views.principal_csv(each)) for each in principals],
        "findings": [
            (views.finding(Query(id=key)), entry.is_leak) for key, entry in index.entries.items()
        ],
        "traces": report.traces,
        # Only those of principals whom the report names: it may be filtered to share less.
        "aliases": {
            name: settings.identity.aliases[name]
            for entry in index.entries.values()
            for name in (entry.finding.owner, entry.finding.exposed_to)
            if name in settings.identity.aliases
        },
    }
