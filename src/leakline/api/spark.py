"""Decides whether a run is for Spark, without loading it."""

import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.report import Report
from leakline.rules.loading import load_rules
from leakline.sources.stores.several import distinct_targets

if TYPE_CHECKING:
    from leakline.pipeline.spark.reading import Kind

_BACKEND = re.compile(r"\w+\+https?://")


def is_dataframe(source: object) -> bool:
    module = sys.modules.get("pyspark.sql")
    return module is not None and isinstance(source, module.DataFrame)


def is_wanted(settings: Settings, *sources: object) -> bool:
    return settings.engine == "spark" or any(map(is_dataframe, sources))


def run(
    stores: Sequence[object],
    others: Sequence[tuple["Kind", object]],
    settings: Settings,
    probe: object = None,
) -> Report:
    sources: list[tuple[Kind, object]] = [("store", each) for each in distinct_targets(stores)]
    sources += ((kind, source) for kind, source in others if source is not None)
    local_only = {"--semantic": settings.semantic, "--probe": probe}
    local_only |= {"--since": settings.since, "--until": settings.until}
    for flag, given in local_only.items():
        if given:
            raise LeaklineError(f"{flag} works only with the local engine, not on Spark")
    if any(isinstance(source, str) and _BACKEND.match(source) for _, source in sources):
        raise LeaklineError("a trace backend is read only by the local engine; export it for Spark")
    if not find_spec("pyspark"):
        raise LeaklineError.missing_extra("spark", "--engine spark")
    from leakline.pipeline.spark import session

    return session.run(sources, settings, load_rules(settings.rules))
