"""`leakline erasure`: searches stores and traces for data of a principal who should be gone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct, structs

from leakline.config.settings import IdentitySettings, Settings
from leakline.model.coverage import Coverage
from leakline.model.erasure import RemnantKind, Remnants
from leakline.model.facts import Digest, Facts, Holding, Text
from leakline.model.findings import UNDATED, Finding, Place
from leakline.model.time import to_datetime
from leakline.pipeline.judge import judge
from leakline.pipeline.tracing import Traces
from leakline.rules.ruleset import RuleSet
from leakline.signals.erased import repeats
from leakline.signals.hit import place_of
from leakline.text.fingerprints import fingerprint
from leakline.text.segments import contains

_Found: TypeAlias = tuple[RemnantKind, Place]

_NO_OWNER = "(no owner)"
_OWN_BASES = ("row", "write", "typed", "record", "deletion")
_PLACES_LISTED = 100
_SHORTEST_ID = 6
_SHORTEST_COPY = 60
"""Characters, about ten words. Two people may well save the same shorter sentence."""
_MOST_HOLDERS = 2
"""A text with more holders may be a template, so it is left to the signals, which use dates."""


class Search(Struct, frozen=True):
    remains: tuple[Remnants, ...]
    was_seen: bool
    since: int | None
    known_texts: int
    unowned_rows: int
    coverage: Coverage


def without_sharing(settings: Settings) -> Settings:
    """The settings without any declared sharing, since an allowed copy still has to be erased."""
    none = IdentitySettings()
    sharing = ("service_principals", "shared_scopes", "groups", "staff", "staff_roles")
    identity = structs.replace(settings.identity, **{name: getattr(none, name) for name in sharing})
    return structs.replace(settings, identity=identity, suppress={}, content=True)


def search(
    principal: str,
    facts: Facts,
    earlier: Facts,
    since: int | None,
    settings: Settings,
    rules: RuleSet,
) -> Search:
    """`earlier` has what a state knows of the principal, which only says what to look for."""
    traced = Traces(facts.spans, settings, rules).traced(beside=facts).facts
    person = _Person(principal, settings, traced, earlier)
    since = person.erased_at() if since is None else since
    report = judge(_to_compare(facts, earlier), settings, rules)
    rows = [row for row in facts.holdings if row.basis == "row"]
    found: list[_Found] = [
        *((kind, place_of(row)) for row in rows if (kind := person.remnant_in(row))),
        *(("thread", place_of(use)) for use in facts.sessions if use.principal == principal),
        *person.copies_among(rows),
        *person.served(since),
        *_crossings(report.findings, principal, rows, since, "copy"),
        *_crossings(report.notes, principal, rows, since, "possible_copy"),
    ]
    return Search(
        _grouped(found),
        person.was_seen or bool(found),
        since,
        len(person.texts),
        sum(row.principal is None for row in rows),
        report.coverage,
    )


class _Person:
    """What is known to be the principal's."""

    def __init__(self, name: str, settings: Settings, facts: Facts, earlier: Facts) -> None:
        self._name = name
        self._all_texts = earlier.texts | facts.texts
        self._reads = [read for read in facts.reads if read.principal == name]
        self._held = [
            holding
            for holding in (*facts.holdings, *earlier.holdings)
            if holding.principal == name and holding.basis in _OWN_BASES
        ]
        self._items = {holding.item_id for holding in self._held} - {None}
        self.texts: dict[Digest, int] = {}
        """Their texts, with the time at which they first had each."""
        for holding in sorted(self._held, key=lambda holding: holding.time or 0):
            if holding.text in self._all_texts:
                self.texts.setdefault(holding.text, holding.time or 0)
        self._names = {name, *settings.identity.aliases.get(name, ())}
        # A plain word, such as "alice", may be anybody in another's text.
        ids = (each for each in self._names if len(each) >= _SHORTEST_ID and not each.isalpha())
        self._ids = fingerprint([(b"", each) for each in ids] or [(b"", "")])
        has_sessions = any(use.principal == name for use in facts.sessions)
        self.was_seen = bool(self._held or self._reads) or has_sessions

    def erased_at(self) -> int | None:
        """Their last deletion, or else the last time that they wrote or were served anything."""
        deletions = [holding.deleted_at for holding in self._held if holding.deleted_at]
        times = [each.time for each in self._held] + [each.time for each in self._reads]
        return max(deletions or filter(None, times), default=None)

    def remnant_in(self, row: Holding) -> RemnantKind | None:
        if self._name in (row.principal, row.container_owner):
            return "soft_deleted" if row.deleted else "row"
        # Where each user's rows are numbered from 1, a short id in another's row is their own.
        sources = {*row.derived_from, row.document} & self._items
        if row.writer == self._name or (sources and row.principal is None):
            return "copy"
        text = self._all_texts.get(row.text or b"")
        if text and row.principal is None and self._repeats_theirs(text, row.time):
            return "copy"
        if text and any(contains(text, each) for each in self._ids):
            return "mention"
        listed = (entry.partition(":")[2] for entry in row.readers or ())
        return None if self._names.isdisjoint(listed) else "access_list"

    def copies_among(self, rows: list[Holding]) -> Iterator[_Found]:
        """Other principals' rows that contain a long text of this one's. It needs no dates."""
        others = [row for row in rows if row.principal not in (None, self._name)]
        everyone = {row.principal for row in others}
        for digest, first in self.texts.items():
            if (own := self._all_texts[digest]).length < _SHORTEST_COPY:
                continue
            found = [
                row
                for row in others
                if (text := self._all_texts.get(row.text or b"")) and contains(text, own)
            ]
            holders = {row.principal for row in found}
            if len(holders) > _MOST_HOLDERS or any(0 < (row.time or 0) <= first for row in found):
                continue
            for row in found:
                may_be_template = holders == everyone and row.text == digest
                yield "possible_copy" if may_be_template else "copy", place_of(row)

    def served(self, since: int | None) -> Iterator[_Found]:
        """Reads that gave the principal their own data. `_crossings` finds those of others."""
        if since is None:
            return
        items = {each.item_id for each in self._held if each.item_id and (each.time or 0) <= since}
        given_again = {each.trace_id for each in self._held if self._is_given_again(each, since)}
        for read in self._reads:
            if (read.asked or read.time or 0) <= since:
                continue
            text = None if read.trace_id in given_again else self._all_texts.get(read.text or b"")
            if read.item_id in items or (text and self._repeats_theirs(text, since)):
                yield "served", place_of(read)

    def _is_given_again(self, holding: Holding, since: int) -> bool:
        if holding.basis != "typed" or (holding.time or 0) <= since:
            return False
        text = self._all_texts.get(holding.text or b"")
        return text is not None and self._repeats_theirs(text, since)

    def _repeats_theirs(self, text: Text, before: int | None) -> bool:
        return any(
            (before is None or first <= before) and repeats(text, self._all_texts[digest])
            for digest, first in self.texts.items()
        )


def _to_compare(facts: Facts, earlier: Facts) -> Facts:
    """The facts as the signals need them to see every copy: each row owned, and none shared."""
    holdings = [
        structs.replace(
            row,
            principal=_NO_OWNER if row.principal in (None, "public") else row.principal,
            scope=None,
            readers=None,
        )
        for row in (*earlier.holdings, *facts.holdings)
    ]
    return structs.replace(facts, holdings=holdings, texts=earlier.texts | facts.texts)


def _crossings(
    findings: Iterable[Finding],
    principal: str,
    rows: list[Holding],
    since: int | None,
    kind: RemnantKind,
) -> Iterator[_Found]:
    """Others' rows that hold the principal's data, and others' reads of it since the erasure."""
    stored = {(row.source, row.item_id) for row in rows}
    start = to_datetime(since) or UNDATED
    for finding in findings:
        if finding.owner != principal or finding.exposed_to == principal:
            continue
        for place in finding.exposures:
            if not (place.trace_id or place.read_id):
                if (place.source, place.item_id) in stored:
                    yield kind, place
            elif kind == "copy" and (place.time or UNDATED) > start:
                yield "served", place


def _grouped(found: Iterable[_Found]) -> tuple[Remnants, ...]:
    """Each row or trace counts once, under the first kind that was found for it."""
    kinds: dict[tuple[str, str | None], _Found] = {}
    for kind, place in sorted(found, key=lambda each: each[0] == "possible_copy"):
        key = place.source, place.trace_id or place.read_id or place.item_id or place.session_id
        kinds.setdefault(key, (kind, structs.replace(place, session_id=None, via=())))
    groups = defaultdict[tuple[RemnantKind, str], list[Place]](list)
    for kind, place in kinds.values():
        groups[kind, place.source].append(place)
    return tuple(
        Remnants(kind, source, len(places), tuple(places[:_PLACES_LISTED]))
        for (kind, source), places in groups.items()
    )
