"""What a run on Spark shuffles and costs for each span and each row.

    python -m benchmarks.shuffle [TRACES]

It runs on two executor processes, at two sizes. The difference between them leaves out what any
run costs. The bytes are from Spark's event log, and the CPU time is that of the driver, the
JVMs and the executors together. Needs the `spark` extra, Java and Linux.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pyspark.sql import SparkSession

import leakline
from benchmarks import traffic

PARTITIONS = 8
MAX_RATIO = 5


def totals(logs: Path) -> tuple[int, float]:
    """The bytes written to shuffles so far, after compression, and the CPU seconds."""
    lines = (line for log in logs.iterdir() for line in log.read_text().splitlines())
    tasks = [json.loads(line)["Task Metrics"] for line in lines if "SparkListenerTaskEnd" in line]
    written = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    return written, cpu_seconds()


def cpu_seconds() -> float:
    """Of this process and all that it started."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            stats[path.parent.name] = path.read_text().rpartition(")")[2].split()
    ours = {str(os.getpid())}
    while children := {pid for pid, stat in stats.items() if stat[1] in ours} - ours:
        ours |= children
    return sum(int(ticks) for pid in ours for ticks in stats[pid][11:15]) / os.sysconf("SC_CLK_TCK")


def compare(name: str, run: Callable[[int], int], size: int, logs: Path) -> float:
    """`run` takes a size, and says how many records it judged. Returns the seconds for one."""
    costs = []
    for each in (size // 10, size):
        before, records = totals(logs), run(each)
        costs.append((records, *(a - b for a, b in zip(totals(logs), before, strict=True))))
    records, written, seconds = (large - small for small, large in zip(*costs, strict=True))
    print(f"{name:24}{written / records:8,.0f} bytes{seconds / records * 1e6:8,.0f} CPU µs")
    return seconds / records


def main(work: Path, traces: int) -> bool:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    (logs := work / "logs").mkdir()
    options = {
        "spark.default.parallelism": PARTITIONS,
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": logs.as_uri(),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.rolling.enabled": "false",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }

    def scan(count: int, content: bool = True) -> int:
        path = traffic.write(work / "traces.jsonl", islice(traffic.conversations(), count))
        return leakline.scan(path, engine="spark", content=content).coverage.spans

    def audit(count: int) -> int:
        path = traffic.write(work / "rows.jsonl", traffic.rows(count))
        return leakline.audit(path, engine="spark").coverage.items

    with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options).getOrCreate():
        scan(traces // 10)  # so that starting and warming the executors is charged to nothing
        compare("a span, --no-content", lambda count: scan(count, content=False), 5 * traces, logs)
        on_spark = compare("a span", scan, traces, logs)
        compare("a row", audit, 5 * traces, logs)
    began = time.process_time()
    spans = leakline.scan(work / "traces.jsonl", workers=1).coverage.spans
    ratio = on_spark / ((time.process_time() - began) / spans)
    print(f"a span on Spark / on the local engine: {ratio:.1f} (at most {MAX_RATIO})")
    return ratio <= MAX_RATIO


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000))
