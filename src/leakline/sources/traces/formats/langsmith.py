"""LangSmith runs, from its SDK, its API or a bulk export.

A run's top-level `session_id` is its project. A user's session or thread is in its metadata.
"""

from collections.abc import Iterator
from itertools import chain

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import Fields, Format, Outcome, each
from leakline.sources.traces.formats.steps import step_attributes

_KINDS = {"PARSER": "CHAIN", "CHAT_MODEL": "LLM"}
_UUID_LENGTH = 36


def _spans(run: Fields, source: str) -> Iterator[Outcome]:
    return each(_with_children(run), lambda run: _span(run, source))


def _with_children(run: Fields) -> Iterator[Fields]:
    inherited = {"traceid": _trace_id(run), "parentrunid": run.get("id")}
    children = (inherited | fields.folded(child) for child in fields.entries(run.get("childruns")))
    return chain([run], *map(_with_children, children))


def _trace_id(run: Fields) -> object:
    """The root's id, which also ends the first step of a `dotted_order`."""
    root = fields.text(run.get("dottedorder")).partition(".")[0][-_UUID_LENGTH:]
    return run.get("traceid") or root or (None if run.get("parentrunid") else run.get("id"))


def _span(run: Fields, source: str) -> RawSpan:
    name, run_type = fields.text(run.get("name")), fields.text(run.get("runtype")).upper()
    kind = _KINDS.get(run_type, run_type) or None
    given, returned = _payload(run.get("inputs"), "input"), _payload(run.get("outputs"), "output")
    attributes = step_attributes(kind, name, given, returned)
    if metadata := fields.mapping(
        fields.mapping(run.get("extra")).get("metadata") or run.get("metadata")
    ):
        attributes["metadata"] = metadata
        attributes |= {key: metadata[key] for key in ("user.id", "session.id") if key in metadata}
    return RawSpan(
        source,
        fields.required_id(_trace_id(run), "trace"),
        fields.required_id(run.get("id"), "run"),
        fields.optional_id(run.get("parentrunid")),
        name,
        kind,
        fields.start_time(run.get("starttime")),
        fields.end_time(run.get("endtime")),
        attributes,
    )


def _payload(value: object, wrapper: str) -> object:
    """The SDK puts what is not an object under a key of its own."""
    found = structure(value)
    return found[wrapper] if isinstance(found, dict) and found.keys() == {wrapper} else found


FORMAT = Format(name="LangSmith", signatures=("id run_type",), spans=_spans)
