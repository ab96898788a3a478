"""Weights & Biases Weave: calls, from its API, its SDK or the export of its UI.

A call's `wb_user_id` is the developer. The end user is among the application's `attributes`.
"""

import re
from collections.abc import Iterator

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format
from leakline.sources.traces.formats.steps import metadata_attributes, step_attributes

_KINDS = {"SEARCH": "RETRIEVER", "SCORER": "EVALUATOR"}
_OP = re.compile(r"weave:///[^/]*/[^/]*/op/([^:]*).*")


def _spans(call: Fields, source: str) -> Iterator[RawSpan]:
    name = _OP.sub(r"\1", fields.text(call["opname"]))
    labels = dict(fields.mapping(fields.gathered(call, "attributes")))
    own = fields.flatten({key: labels.pop(key) for key in [*labels] if _is_weaves(key)})
    given, returned = fields.gathered(call, "inputs"), fields.gathered(call, "output")
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if key != "self"}
    stated = fields.text(own.get("weave.kind")).upper()
    is_chat = isinstance(given, dict) and {"model", "messages"} <= given.keys()
    kind = _KINDS.get(stated, stated) or ("LLM" if is_chat else None)
    if call.get("threadid"):
        labels.setdefault("thread_id", call["threadid"])
    yield RawSpan(
        source,
        fields.required_id(call["traceid"], "trace"),
        fields.required_id(call["id"], "call"),
        fields.optional_id(call.get("parentid")),
        name,
        kind,
        fields.start_time(call.get("startedat")),
        fields.end_time(call.get("endedat")),
        step_attributes(kind, name, given, returned) | metadata_attributes(labels),
    )


def _is_weaves(key: str) -> bool:
    return key.partition(".")[0] == "weave"


FORMAT = Format(name="Weave", signatures=("id trace_id op_name",), spans=_spans)
