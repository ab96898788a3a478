"""Paths and DataFrames, all as lines of JSON that know where they are from."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from leakline.model.errors import LeaklineError
from leakline.pipeline.spark.reading import Block, BlockId, Kind
from leakline.sources.stores.address import printable, scheme

_AS_JSON = {
    "ignoreNullFields": "false",  # or an empty column would pass for a missing one
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def lines_of(
    spark: SparkSession, sources: Sequence[tuple[Kind, object]]
) -> tuple[DataFrame, dict[BlockId, Block]]:
    """The lines are counted first, so that a damaged one is named by its place in its file."""
    frames = (_lines(spark, source, number) for number, (_, source) in enumerate(sources))
    lines = reduce(DataFrame.union, frames)
    blocks: dict[BlockId, Block] = {}
    before = Counter[tuple[int, str]]()
    kinds = [kind for kind, _ in sources]
    for number, file, start, count in sorted(lines.groupBy(lines.columns[:3]).count().collect()):
        kind, source = sources[number]
        place = f" ({kinds[: number + 1].count(kind)})" * (kind in kinds[:number])
        name = _name(file, source) if isinstance(source, str) else f"{kind} DataFrame{place}"
        first, has_local_ids = before[number, file] + 1, kinds.count("store") > 1
        blocks[number, file, start] = Block(kind, name, first, len(blocks), has_local_ids)
        before[number, file] += count
    return lines, blocks


def _lines(spark: SparkSession, source: object, number: int) -> DataFrame:
    if isinstance(source, DataFrame):
        frame, where = source, [sql.lit(""), sql.spark_partition_id().cast("long")]
    elif isinstance(source, str):
        frame = _read(spark, source)
        where = [sql.col("_metadata.file_path"), sql.col("_metadata.file_block_start")]
    else:
        raise LeaklineError(
            f"a {type(source).__name__} cannot be read on Spark: give a path or a DataFrame"
        )
    is_text = len(frame.dtypes) == 1 and frame.dtypes[0][1] in ("string", "binary")
    line = frame[0] if is_text else sql.to_json(sql.struct("*"), _AS_JSON)
    chosen = frame.select(sql.lit(number), *where, sql.coalesce(line.cast("binary"), sql.lit(b"")))
    return chosen.toDF("input", "file", "start", "line")


def _read(spark: SparkSession, path: str) -> DataFrame:
    text = spark.read.text(path, lineSep="\n", recursiveFileLookup=True)
    opening = text.select(sql.substring(text[0].cast("binary"), 1, 4)).head()
    if opening and opening[0] == b"PAR1":
        return spark.read.parquet(path, mergeSchema=True)
    return text


def _name(file: str, given: str) -> str:
    """A local file is named as the local engine would name it."""
    if scheme(given) or not file.startswith("file:"):
        return printable(file)
    path, root = Path("/", unquote(file.removeprefix("file:")).lstrip("/")), Path(given).absolute()
    if path == root:
        return given
    return str(given / path.relative_to(root) if path.is_relative_to(root) else path)
