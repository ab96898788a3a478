"""The first stage on an executor: the usual readers, on one block of lines after another."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Literal, TypeAlias

from msgspec import Struct, field, structs

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.facts import Facts
from leakline.model.observations import Observation, Row
from leakline.model.time import FIRST_REAL_TIME
from leakline.pipeline.intake import Intake
from leakline.rules.ruleset import RuleSet
from leakline.sources.files import gaps
from leakline.sources.files.compression import Growth
from leakline.sources.files.files import stream_of, unwrap
from leakline.sources.stores.generic.fields import row_fields
from leakline.sources.stores.generic.files import rows_in
from leakline.sources.stores.read_log import reads_in
from leakline.sources.traces.formats import spans_in

Kind: TypeAlias = Literal["traces", "store", "reads"]
BlockId: TypeAlias = tuple[int, str, int]
"""The number of the input, the file, and the offset or partition at which the block starts."""
Line: TypeAlias = tuple[int, str, int, bytes]


class Block(Struct, frozen=True):
    """Lines of one source that follow each other."""

    kind: Kind
    source: str
    first_line: int
    number: int
    """Its place among all the blocks."""
    has_local_ids: bool
    """The run has several stores, which may use the same ids for different rows."""


class Piece(Struct):
    facts: Facts = field(default_factory=Facts)
    positions: dict[str, int] = {}
    """Where in the input each trace without times begins."""


def take(
    lines: Iterable[Line], blocks: Mapping[BlockId, Block], settings: Settings, rules: RuleSet
) -> Piece:
    batch = Piece()
    intake = Intake(settings, rules, batch.facts.texts)
    for block_id, some in groupby(lines, itemgetter(0, 1, 2)):
        block = blocks[block_id]
        facts = intake.take_all(_observed(block, (line[3] for line in some), settings))
        start = FIRST_REAL_TIME // len(blocks) * block.number
        for position, span in enumerate(facts.spans, start):
            if span.start is None:
                batch.positions.setdefault(span.trace_id, position)
        batch.facts.extend(facts)
    return batch


def _observed(block: Block, lines: Iterable[bytes], settings: Settings) -> Iterator[Observation]:
    opened = unwrap(block.source, stream_of(bytes(line) + b"\n" for line in lines), Growth())
    opened = structs.replace(opened, first_line=block.first_line)
    try:
        if block.kind == "traces":
            yield from spans_in(opened)
        elif block.kind == "store":
            for each in rows_in(opened, row_fields(settings.store.columns)):
                is_local = block.has_local_ids and isinstance(each, Row)
                yield structs.replace(each, local_id=True) if is_local else each
        else:
            yield from reads_in(opened, settings.store)
    except LeaklineError as error:
        yield gaps.unreadable(block.source, str(error).removeprefix(f"{block.source}: "))
