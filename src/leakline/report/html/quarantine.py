"""The data behind the quarantine's views, which only the live page has."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from leakline.alerts.quarantine import Forensics, Quarantine
from leakline.report.html.index import FindingIndex
from leakline.report.html.query import Query, paginate, search_form
from leakline.report.html.views import Answer, Views

_FINDINGS_SHOWN = 50


class QuarantineIndex:
    """It may be kept for as long as `covers` holds, so that polls cost little."""

    def __init__(self, quarantines: Sequence[Quarantine], findings: FindingIndex) -> None:
        self._quarantines = quarantines
        self._findings = findings
        self.held = [each for each in quarantines if not each.released]

    def covers(self, quarantines: Sequence[Quarantine], findings: FindingIndex) -> bool:
        return findings is self._findings and quarantines == self._quarantines

    @cached_property
    def held_by_incident(self) -> Counter[str]:
        return Counter(incident for each in self.held for incident in self._incidents_of(each))

    def sessions(self, views: Views, query: Query) -> Answer:
        found = self._quarantines
        if query.incident:
            found = [each for each in found if query.incident in self._incidents_of(each)]
        if part := search_form(query.q).strip():
            found = [each for each in found if part in self._search_texts[each.session]]
        held = [each for each in found if not each.released]
        released = [each for each in found if each.released]
        listed = released if query.list == "released" else held
        return {
            "page": paginate(listed, query, lambda each: self._row(views, each)),
            "lists": {"held": len(held), "released": len(released)},
        }

    def session(self, views: Views, forensics: Forensics) -> Answer:
        entries = map(self._findings.entries.get, forensics.quarantine.finding_ids)
        findings = [entry for entry in entries if entry][:_FINDINGS_SHOWN]
        return structs.asdict(forensics) | {
            "quarantine": self._row(views, forensics.quarantine),
            "findings": [views.finding_row(entry, Query()) for entry in findings],
        }

    def _row(self, views: Views, quarantine: Quarantine) -> Answer:
        incidents = [views.incident_name(each) for each in self._incidents_of(quarantine)]
        return structs.asdict(quarantine) | {"incidents": incidents}

    def _incidents_of(self, quarantine: Quarantine) -> list[str]:
        entries = map(self._findings.entries.get, quarantine.finding_ids)
        return sorted({entry.incident for entry in entries if entry and entry.incident})

    @cached_property
    def _search_texts(self) -> dict[str, str]:
        def text(each: Quarantine) -> str:
            names = self._findings.names_of(*each.principals)
            reasons = (release.reason for release in each.releases)
            ids = each.session, *each.finding_ids, *each.trace_ids
            return search_form("\n".join((*ids, *names, each.release_reason, *reasons)))

        return {each.session: text(each) for each in self._quarantines}
