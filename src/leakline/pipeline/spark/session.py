"""A run on Spark: its session, and its failures as messages."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.report import Report
from leakline.pipeline.runs import with_run
from leakline.pipeline.spark import reading, stages
from leakline.pipeline.spark.reading import Kind
from leakline.pipeline.spark.sources import lines_of
from leakline.rules.ruleset import RuleSet
from leakline.sources.stores.address import printable

_QUIET = {"spark.ui.enabled": "false", "spark.log.level": "ERROR"}
_ON_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}


def run(sources: Sequence[tuple[Kind, object]], settings: Settings, rules: RuleSet) -> Report:
    frames = [source for _, source in sources if isinstance(source, DataFrame)]
    with _explaining(sources), _session(frames, settings.master) as spark:
        lines, known = lines_of(spark, sources)
        take = partial(reading.take, blocks=known, settings=settings, rules=rules)
        pieces = lines.rdd.mapPartitions(lambda some: [take(some)])
        count = max(pieces.getNumPartitions(), spark.sparkContext.defaultParallelism)
        return with_run(partial(stages.execute, pieces=pieces, count=count), settings, rules)


@contextmanager
def _session(frames: list[DataFrame], master: str | None) -> Iterator[SparkSession]:
    """The caller's own, if there is one. One that is started here is also stopped."""
    if running := frames[0].sparkSession if frames else SparkSession.getActiveSession():
        yield running
        return
    options = {"spark.app.name": "leakline", **_QUIET}
    options["spark.ui.showConsoleProgress"] = str(sys.stderr.isatty())
    if master:
        options["spark.master"] = master
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if master.startswith("local") if master else not submitted:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        options |= _ON_LOOPBACK
    with SparkSession.builder.config(map={**options}).getOrCreate() as spark:
        yield spark


@contextmanager
def _explaining(sources: Sequence[tuple[Kind, object]]) -> Iterator[None]:
    """Spark's own messages may quote a record or a password, so only their names are passed on."""
    try:
        yield
    except AnalysisException as error:
        names = ", ".join(printable(s) if isinstance(s, str) else kind for kind, s in sources)
        raise LeaklineError(
            f"Spark could not read {names} ({error.getCondition()}): it takes paths of Parquet "
            "or JSON lines, and any other store as a DataFrame"
        ) from error
    except (PySparkException, Py4JError) as error:
        cause = error.getCondition() if isinstance(error, PySparkException) else None
        raise LeaklineError(
            f"Spark failed ({cause or type(error).__name__}): see its log. It needs Java 17 or "
            "later, a master that answers, and Leakline installed on every executor"
        ) from error
