"""LangSmith runs, from its API (both versions), a bulk export, or a log of what its SDK sent.

A run's top-level `session_id` is its project. A user's session or thread is in its metadata.
"""

from collections.abc import Iterator
from itertools import chain

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format, Outcome, each
from leakline.sources.traces.formats.steps import metadata_attributes, step_attributes, unwrapped

_KINDS = {"PARSER": "CHAIN", "CHAT_MODEL": "LLM"}
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id")
"""The metadata from which the service derives a run's own `thread_id`."""
_UUID_LENGTH = 36


def _spans(run: Fields, source: str) -> Iterator[Outcome]:
    return each(_with_children(run), lambda run: _span(run, source))


def _with_children(run: Fields) -> Iterator[Fields]:
    inherited = {"traceid": _trace_id(run), "parentrunid": run.get("id")}
    children = (inherited | fields.folded(child) for child in fields.entries(run.get("childruns")))
    return chain([run], *map(_with_children, children))


def _trace_id(run: Fields) -> object:
    """A trace has the id of its root run."""
    if known := run.get("traceid") or next(iter(_ancestors(run)), None):
        return known
    return None if run.get("parentrunid") else run.get("id")


def _ancestors(run: Fields) -> list[object]:
    """The ids of the runs above this one, the root first."""
    steps = fields.text(run.get("dottedorder")).split(".")[:-1]
    return fields.entries(run.get("parentrunids")) or [step[-_UUID_LENGTH:] for step in steps]


def _is_partial(run: Fields) -> bool:
    """The SDK posts a run's inputs when it starts, and patches in its outputs when it ends."""
    if run.get("endtime"):
        return run.get("inputs") is None
    return bool(run.get("starttime")) and not run.get("outputs")


def _span(run: Fields, source: str) -> RawSpan:
    name, run_type = fields.text(run.get("name")), fields.text(run.get("runtype")).upper()
    kind = _KINDS.get(run_type, run_type) or None
    given, returned = unwrapped(run.get("inputs"), "input"), unwrapped(run.get("outputs"), "output")
    metadata = fields.mapping(fields.mapping(run.get("extra")).get("metadata"))
    metadata = metadata | fields.mapping(run.get("metadata"))
    if run.get("threadid") and metadata.keys().isdisjoint(_THREAD_KEYS):
        metadata["thread_id"] = run["threadid"]
    return RawSpan(
        source,
        fields.required_id(_trace_id(run), "trace"),
        fields.required_id(run.get("id"), "run"),
        fields.optional_id(run.get("parentrunid") or next(reversed(_ancestors(run)), None)),
        name,
        kind,
        fields.start_time(run.get("starttime")),
        fields.end_time(run.get("endtime")),
        step_attributes(kind, name, given, returned) | metadata_attributes(metadata),
    )


FORMAT = Format(
    name="LangSmith",
    signatures=("id run_type", "id dotted_order", "id parent_run_ids"),
    spans=_spans,
    is_partial=_is_partial,
)
