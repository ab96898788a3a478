"""The two public functions."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from leakline.api.runs import run_audit, run_scan
from leakline.api.spark import is_dataframe
from leakline.config.loading import load_settings
from leakline.config.settings import Settings
from leakline.config.switch import disabled
from leakline.model.coverage import Coverage, Gap
from leakline.model.report import Report
from leakline.pipeline.intake import Progress
from leakline.sources.stores.identities import with_identity_sources
from leakline.sources.stores.several import as_targets

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

PathName: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "PathName | DataFrame"


def scan(
    inputs: "Source | Iterable[Source]",
    *,
    store: object = None,
    state: PathName | None = None,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Report:
    """Find cross-user leaks in agent traces.

    Args:
        inputs: Trace files or folders in any supported format, or URLs of trace backends. Given
            a Spark DataFrame here or as the store, the run is on Spark.
        store: A memory store that says whose each row is: a path, a URL or an engine's client.
            A list gives several.
        state: A directory in which to keep owners and findings between runs.
        config: A settings file to read in place of ./leakline.toml.
        progress: Called now and then with the number of records read so far.
        **settings: Any other setting of leakline.toml, as in `boundary="tenant"`.

    Raises:
        LeaklineError: An input, setting, rule, store or state cannot be used at all. One that
            is only damaged in part is a gap in the report's coverage.
    """
    if off := switched_off():
        return off
    alone = isinstance(inputs, str | os.PathLike) or is_dataframe(inputs)
    sources: Any = [inputs] if alone else inputs
    chosen = _settings(config, state, settings)
    return run_scan([*map(_target, sources)], _stores(store), chosen, progress)


def audit(
    store: object,
    *,
    reads: "Source | None" = None,
    probe: object = None,
    principal: str | None = None,
    state: PathName | None = None,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Report:
    """Find cross-user leaks in a memory store and in what was served from it.

    Args:
        store: A path, a URL, an engine's client or a Spark DataFrame, or a list of several
            stores. They are only read.
        reads: A log of what was served to whom: a path or a DataFrame.
        probe: The retrieval path to ask as each principal: a function of a principal and a
            query, an engine's client, a retriever, or any text that `--probe` takes.
        principal: Report only what this principal lost or was shown.

    The other arguments and the errors are those of `scan`.
    """
    if off := switched_off():
        return off
    chosen = _settings(config, state, settings)
    return run_audit(_stores(store), _target(reads), _target(probe), principal, chosen, progress)


def switched_off() -> Report | None:
    """The report to give in place of a run while the kill switch is on."""
    if not (variable := disabled()):
        return None
    gap = Gap("disabled", f"Leakline is turned off by {variable}", f"unset {variable}")
    return Report(verdict="unchecked", coverage=Coverage(gaps=(gap,)))


def _settings(config: PathName | None, state: PathName | None, more: dict[str, object]) -> Settings:
    overrides = more if state is None else more | {"state.dir": os.fspath(state)}
    loaded = load_settings(None if config is None else os.fspath(config), overrides)
    return with_identity_sources(loaded)


def _stores(given: object) -> list[object]:
    return [*map(_target, as_targets(given))]


def _target(store: object) -> object:
    return os.fspath(store) if isinstance(store, os.PathLike) else store
