"""One search for what remains of a principal, from the sources to the record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from leakline.api.sources import TraceInputs
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.erasure import ErasureRecord, Searched, Verdict
from leakline.model.errors import LeaklineError
from leakline.model.facts import Facts
from leakline.model.observations import Observation, RawSpan, Row
from leakline.model.time import to_datetime
from leakline.pipeline import erasure_search
from leakline.pipeline.erasure_search import Search
from leakline.pipeline.intake import Intake, Progress
from leakline.report.phrases import counted, gap_sentence
from leakline.rules.loading import load_rules
from leakline.sources.stores.engine import Store
from leakline.sources.stores.several import open_stores
from leakline.version import __version__

_NEVER_SEARCHED = (
    "Stores that were not named, backups, caches, logs, embeddings and the free space in files",
    "The traces themselves, which keep what was said in them until they are deleted or expire",
    "Copies that are translated or wholly reworded",
)
_UNREAD = frozenset(
    {
        "binary_content",
        "foreign_collection",
        "foreign_keys",
        "long_text",
        "no_owner_column",
        "partial_store",
    }
)
"""Kinds of gap that are no errors, but leave part of a store unsearched."""


def run_erasure(
    name: str,
    stores: Sequence[object],
    traces: Sequence[str],
    since: int | None,
    settings: Settings,
    progress: Progress | None = None,
) -> ErasureRecord:
    """Reads the stores, the traces and the state, and changes none of them."""
    if not (stores or traces):
        raise LeaklineError("there is nothing to search: give --store, --traces or both")
    settings, rules = erasure_search.without_sharing(settings), load_rules(())
    principal = Directory(settings).principal(name)
    if principal is None:
        raise LeaklineError(f"{name!r} is a placeholder that stands for nobody; give a user's id")
    earlier = _in_state(principal, settings)
    searched: list[Searched] = []
    observations = _read(
        open_stores(stores, settings.store), TraceInputs(traces, settings), searched
    )
    facts = Intake(settings, rules).take_all(observations, progress)
    if settings.state.dir:
        searched.append(Searched("state", settings.state.dir, len(earlier.holdings)))
    found = erasure_search.search(principal, facts, earlier, since, settings, rules)
    doubts = (*_doubts(found, principal, bool(stores)), *_unread(facts.gaps))
    return ErasureRecord(
        version=__version__,
        time=datetime.now(UTC),
        principal=principal,
        verdict=_verdict(found, doubts),
        since=to_datetime(found.since),
        known_texts=found.known_texts,
        remains=found.remains,
        searched=tuple(searched),
        doubts=doubts,
        not_searched=(*_not_searched(found, bool(traces)), *_NEVER_SEARCHED),
    )


def _in_state(principal: str, settings: Settings) -> Facts:
    if settings.state.dir is None:
        return Facts()
    from leakline.pipeline.holdings import holdings_of
    from leakline.storage.database import Database

    with Database(settings.state, create=False) as database:
        return holdings_of(database, settings, principal)


def _read(
    stores: Sequence[Store], traces: TraceInputs, searched: list[Searched]
) -> Iterator[Observation]:
    """Everything in the sources. Each source is added to `searched` once it has been read."""
    for store in stores:
        rows = 0
        for observation in store.read():
            rows += isinstance(observation, Row)
            yield observation
        searched.append(Searched("store", store.name, rows))
    spans = Counter[str]()
    for observation in traces.read():
        if isinstance(observation, RawSpan):
            spans[observation.source] += 1
        yield observation
    searched += (Searched("traces", source, count) for source, count in spans.items())


def _verdict(found: Search, doubts: Sequence[str]) -> Verdict:
    if any(each.kind != "possible_copy" for each in found.remains):
        return "remains"
    return "unknown" if doubts or found.remains else "gone"


def _doubts(found: Search, principal: str, has_stores: bool) -> Iterator[str]:
    if not found.was_seen:
        yield (
            f"{principal} was never seen, so the id may be misspelt; give the --state or the "
            "--traces from before the erasure"
        )
    elif found.unowned_rows and not found.known_texts:
        yield (
            f"{counted(found.unowned_rows, 'row')} had no owner, and no text of {principal}'s is "
            "known to compare them with; give the --state or the --traces from before the erasure"
        )
    if not has_stores:
        yield "No store was searched; name each with --store"


def _unread(gaps: Iterable[Gap]) -> Iterator[str]:
    unread = (gap for gap in gaps if gap.error or gap.incomplete or gap.kind in _UNREAD)
    yield from dict.fromkeys(f"{gap_sentence(gap)}; {gap.remedy}" for gap in unread)


def _not_searched(found: Search, has_traces: bool) -> Iterator[str]:
    if not found.known_texts:
        yield "Copies under other owners, since none of the principal's texts is known"
    if not has_traces:
        yield "What was served, since no traces were given"
    for gap in found.coverage.gaps:
        if gap.incomplete and gap.unit in ("trace", "span"):
            yield gap_sentence(gap)
