"""Spans from a file, a part of one or some lines. Content alone decides the format."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan
from leakline.sources.files import gaps, limits
from leakline.sources.files.compression import Growth
from leakline.sources.files.files import Input, open_input, unwrap
from leakline.sources.files.json_records import (
    decode_object,
    holds_json,
    json_lines,
    starts_as_json,
)
from leakline.sources.files.parts import Part, open_part, with_file_lines
from leakline.sources.files.records import (
    UnknownFormatError,
    by_layout,
    is_table,
    refuse_packed,
)
from leakline.sources.files.tables import find_header
from leakline.sources.traces.formats import otlp_protobuf, registry
from leakline.sources.traces.formats.dispatch import NOT_A_SPAN, Dispatcher, Found
from leakline.sources.traces.formats.format import Fields
from leakline.sources.traces.formats.pages import Sequels

_QUICK = [format.quick for format in registry.BUILT_IN if format.quick]
_PATIENCE = 10_000
"""How many records that are not spans may come before the first that is."""


def read_traces(
    path: str, *, named: bool = True, sequels: Sequels | None = None
) -> Iterator[Found]:
    """The spans in a file or "-", and a gap for whatever in it could not be read.

    A file of no known format is an error if the user `named` it. If it merely lay in a folder
    that they named, it is a gap. Files that may be pages of one listing share their `sequels`, and
    the caller then asks what is missing.
    """
    with open_input(path) as input:
        try:
            yield from spans_in(input, sequels)
        except UnknownFormatError:
            list(input.ending())
            if named:
                raise
            yield gaps.not_traces(input.name)


def spans_in(input: Input, sequels: Sequels | None = None) -> Iterator[Found]:
    refuse_packed(input)
    own = Sequels()
    found = _if_traces(_read(input, sequels or own), input)
    return gaps.capped(chain(found, input.ending(), own.missing()), input.name)


def read_part(part: Part, sequels: Sequels | None = None) -> Iterator[Found]:
    """The spans in a part from `files.parts.split`. A line of no known format is a gap."""
    own = Sequels()
    with open_part(part) as input:
        yield from with_file_lines(chain(_read_lines(input, sequels or own), own.missing()), part)


def _read_lines(input: Input, sequels: Sequels) -> Iterator[Found]:
    """The spans in what is known to be JSON lines."""
    records = json_lines(input, registry.ENVELOPES, partial(_decode, input.name))
    return gaps.capped(Dispatcher(input.name, sequels).spans(records), input.name)


def _read(input: Input, sequels: Sequels) -> Iterator[Found]:
    if not otlp_protobuf.is_request(input.head) and otlp_protobuf.is_framed(input.head):
        return _read_frames(input, sequels)
    return _read_unframed(input, sequels)


def _read_frames(input: Input, sequels: Sequels) -> Iterator[Found]:
    growth = Growth()
    for frame in otlp_protobuf.frames(input.stream, input.head, input.name):
        if isinstance(frame, Gap):
            yield frame
            continue
        inner = unwrap(input.name, io.BytesIO(frame), growth)
        for item in chain(_read_unframed(inner, sequels), inner.ending()):
            if isinstance(item, Gap) and item.kind == "cut_short":
                item = gaps.damaged(input.name, None, "a request ends before its length says")
            yield item
        if limits.too_compressed(growth.packed, growth.unpacked):
            return


def _read_unframed(input: Input, sequels: Sequels) -> Iterator[Found]:
    if otlp_protobuf.is_request(input.head):
        return otlp_protobuf.read_request(input.stream, input.name)
    records = by_layout(input, registry.is_column, registry.ENVELOPES, partial(_decode, input.name))
    if records is None or _is_foreign_table(input.head):
        return iter([gaps.damaged(input.name, None, NOT_A_SPAN)])
    return Dispatcher(input.name, sequels).spans(records)


def _is_foreign_table(head: bytes) -> bool:
    """Any text with commas parses as a table, which would then count as empty or damaged."""
    if not is_table(head) or holds_json(head):
        return False
    header = find_header(head, registry.is_column)
    return not (header and any(map(registry.is_column, header.names)))


def _decode(source: str, line: bytes) -> list[RawSpan] | Fields:
    for quick in _QUICK:
        if (spans := quick(line, source)) is not None:
            return spans
    record: Fields = decode_object(line)
    return record


def _if_traces(items: Iterator[Found], input: Input) -> Iterator[Found]:
    """Looks ahead to the first span, to tell a damaged export from some other kind of file."""
    ahead: list[Found] = []
    for item in items:
        ahead.append(item)
        if isinstance(item, RawSpan):
            return chain(ahead, items)
        if len(ahead) > _PATIENCE:
            break
    if not ahead:
        return iter([] if input.faults else [gaps.empty(input.name)])
    foreign = any(isinstance(gap, Gap) and gap.message.endswith(NOT_A_SPAN) for gap in ahead)
    if foreign or _is_prose(input.head):
        names = ", ".join(format.name for format in registry.formats())
        raise UnknownFormatError(
            f"{input.name}: not a trace export. The known formats are {names}."
            " For a memory store, use `leakline audit`"
        )
    return chain(ahead, items)


def _is_prose(head: bytes) -> bool:
    """Text that only quotes some JSON, as a README may."""
    return holds_json(head) and not starts_as_json(head)
