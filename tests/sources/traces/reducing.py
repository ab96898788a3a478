"""Reduces single spans, with each text standing for its own digest so that tests can read it."""

import json

from leakline.config.settings import Settings
from leakline.model.observations import RawSpan, SpanEvent
from leakline.rules.loading import load_rules
from leakline.sources.traces.spans import SpanReducer

RULES = load_rules([])
LLM = {"openinference.span.kind": "LLM"}
TOOL = {"openinference.span.kind": "TOOL"}


def reducer(settings=None):
    return SpanReducer(settings or Settings(), RULES, str.encode)


def raw(attributes, *events, parent=None):
    """Objects and arrays among the values are written as JSON, as OpenTelemetry's SDKs need."""
    named = [SpanEvent(name, _encoded(fields)) for name, fields in events]
    return RawSpan("test", "t", "s", parent, attributes=_encoded(attributes), events=named)


def reduced(attributes, *events, parent=None, settings=None):
    return reducer(settings).reduce(raw(attributes, *events, parent=parent))


def texts(span):
    return [(passage.role, passage.text.decode()) for passage in span.passages if passage.text]


def owned(span):
    return [(p.owner, p.text and p.text.decode()) for p in span.passages if p.owner]


def _encoded(fields):
    return {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in fields.items()}
