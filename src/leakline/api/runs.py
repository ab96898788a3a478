"""One run over some sources, under settings that are already loaded."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from leakline.api import sources, spark
from leakline.api.stretches import stretches
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.pipeline.batching import Batches, judge_batches
from leakline.pipeline.intake import Progress
from leakline.rules.loading import load_rules
from leakline.sources.stores.engine import Store
from leakline.sources.stores.several import open_stores, read_stores

if TYPE_CHECKING:
    from leakline.sources.stores.generic.files import FileStore


def run_scan(
    given: Sequence[object],
    stores: Sequence[object],
    settings: Settings,
    progress: Progress | None = None,
) -> Report:
    if spark.is_wanted(settings, *stores, *given):
        return spark.run(stores, [("traces", each) for each in given], settings)
    inputs = [str(path) for path in given]
    opened = open_stores(stores, settings.store)
    traces = sources.TraceInputs(inputs, settings, resume=True)
    if not traces.backends and (settings.since or settings.until):
        raise LeaklineError("--since and --until apply to backend URLs; files are read whole")
    if not traces.backends and (
        report := _run_in_parallel(opened, traces.paths, inputs, None, settings, progress)
    ):
        return report
    report = _run(chain(read_stores(opened), traces.read()), settings, progress)
    if traces.backends:
        traces.backends.save_bookmarks()  # only now that the run's facts are stored
    return report


def run_audit(
    stores: Sequence[object],
    reads: object,
    probe: object,
    principal: str | None,
    settings: Settings,
    progress: Progress | None = None,
) -> Report:
    if not stores:
        raise LeaklineError("there is no store to audit: give a path, a URL or an engine's client")
    if spark.is_wanted(settings, *stores, reads):
        report = spark.run(stores, [("reads", reads)], settings, probe)
    else:
        log = None if reads is None else str(reads)
        opened = open_stores(stores, settings.store)
        # A probe needs all the rows in one process, and so does the search for a principal.
        plain = probe is None and principal is None
        if plain and (shared := _run_in_parallel(opened, [], [], log, settings, progress)):
            return shared
        observations = sources.store_and_reads(opened, log, probe, principal, settings)
        if principal is not None:
            observations = sources.expecting(principal, observations, Directory(settings))
        report = _run(observations, settings, progress)
    if principal is None:
        return report
    return report.about(Directory(settings).principal(principal) or principal)


def _run(
    observations: Iterable[Observation], settings: Settings, progress: Progress | None
) -> Report:
    rules = load_rules(settings.rules)
    return judge_batches(Batches(observations, settings, rules, progress), settings, rules)


def _run_in_parallel(
    stores: Sequence[Store],
    paths: Sequence[str],
    named: Sequence[str],
    reads: str | None,
    settings: Settings,
    progress: Progress | None,
) -> Report | None:
    """The report, if the input is worth sharing among processes and can be shared."""
    store = _splittable(stores)
    cut = stretches(store.path if store else None, paths, settings, reads) if store or paths else []
    if not cut:
        return None
    from leakline.api import parallel  # slow to import

    besides = sources.store_and_reads([] if store else stores, reads, None, None, settings)
    job = parallel.Job(cut, store, named, settings, load_rules(settings.rules))
    return parallel.run(job, besides, progress)


def _splittable(stores: Sequence[Store]) -> "FileStore | None":
    if len(stores) != 1:
        return None
    from leakline.sources.stores.generic.files import FileStore  # a scan may have no store

    return stores[0] if isinstance(stores[0], FileStore) and stores[0].can_split() else None
