"""One run over some sources, under settings that are already loaded."""

from collections.abc import Iterable, Sequence
from itertools import chain

from leakline.api import parallel, sources, spark
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.pipeline.batching import Batches, judge_batches
from leakline.pipeline.intake import Progress
from leakline.rules.loading import load_rules
from leakline.sources.stores.several import open_stores, read_stores


def run_scan(
    given: Sequence[object],
    stores: Sequence[object],
    settings: Settings,
    progress: Progress | None = None,
) -> Report:
    if spark.is_wanted(settings, *stores, *given):
        store = spark.only_store(stores)
        return spark.run([("store", store), *(("traces", each) for each in given)], settings)
    inputs = [str(path) for path in given]
    rows = read_stores(open_stores(stores, settings.store))
    traces = sources.TraceInputs(inputs, settings, resume=True)
    if not traces.backends and (settings.since or settings.until):
        raise LeaklineError("--since and --until apply to backend URLs; files are read whole")
    if not traces.backends and (workers := parallel.worker_count(traces.paths, settings)) > 1:
        return parallel.scan(traces.paths, inputs, rows, workers, settings, progress)
    report = _run(chain(rows, traces.read()), settings, progress)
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
        store = spark.only_store(stores)
        report = spark.run([("store", store), ("reads", reads)], settings, probe)
    else:
        log = None if reads is None else str(reads)
        observations = sources.store_and_reads(stores, log, probe, principal, settings)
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
