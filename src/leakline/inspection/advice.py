"""The settings, and the changes to the instrumentation, that would close a sample's gaps."""

import re
from collections.abc import Sequence

from msgspec import Struct, structs

from leakline.config.settings import Settings
from leakline.inspection.candidates import Candidate, id_candidates
from leakline.inspection.survey import Survey
from leakline.model.observations import RawSpan

_CONTENT_SETTINGS = {
    "traces.document_keys": re.compile(r"document|docs|memor|retriev|chunk|passage|context|notes"),
    "traces.output_keys": re.compile(r"output|result|respon|completion|answer|reply|choice"),
    "traces.input_keys": re.compile(r""),
}
"""What an attribute of long text probably holds, by its name. The first match counts."""
_MOST_ATTRIBUTES = 10

_NO_CALLER = frozenset({"no_ids", "no_user", "process_ids", "steps_without_caller"})
_NO_CONTENT = frozenset({"no_content", "no_model_content", "no_tool_content", "hidden_content"})
_TO_NAME_THE_USER = {
    "openinference": "wrap each request in using_attributes(user_id=...)",
    "langfuse": "wrap each request in propagate_attributes(user_id=...)",
    "langsmith": 'pass metadata={"user_id": ...} with each run',
    "openllmetry": 'call Traceloop.set_association_properties({"user_id": ...}) in each request',
    "vercel-ai": "put userId in the telemetry's metadata (version 6) or runtime context (7)",
    "google-adk": "export log records too, since only they hold user.id",
    "mlflow": "set user.id on the root span, since OTLP export drops trace metadata",
    "litellm": "pass user=... with each call",
    "strands": 'give each Agent trace_attributes={"user.id": ...}',
}
_TO_RECORD_CONTENT = {
    "opentelemetry": "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or export log records too",
    "openinference": "unset the OPENINFERENCE_HIDE_* variables",
    "langfuse": "leave capture_input and capture_output on, and export with the io fields",
    "langsmith": "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS",
    "openllmetry": "set TRACELOOP_TRACE_CONTENT=true",
    "vercel-ai": "leave recordInputs and recordOutputs on",
    "google-adk": "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    "pydantic-ai": "use InstrumentationSettings(include_content=True)",
    "logfire": "exempt ids and content from scrubbing, with a ScrubbingOptions callback",
    "litellm": "leave turn_off_message_logging off",
    "openlit": "call openlit.init(capture_message_content=True)",
}


class Advice(Struct, frozen=True):
    candidates: list[Candidate]
    """Attributes that look like the caller's id, best first."""
    settings: dict[str, tuple[str, ...]]
    """By setting, its whole new value."""
    instrumentation: list[tuple[str, str]]
    """A convention, and what to change in the library that writes it."""


def advise(sample: Sequence[RawSpan], found: Survey, settings: Settings) -> Advice:
    """Suggest settings and instrumentation changes for the gaps that the survey found."""
    lacking = {gap.kind for gap in found.coverage.gaps if gap.incomplete}
    wants_caller = not lacking.isdisjoint({*_NO_CALLER, "placeholder_ids"})
    candidates = id_candidates(sample, found.without_caller, settings) if wants_caller else []
    additions = [(f"identity.{settings.boundary}_keys", each.name) for each in candidates[:1]]
    for name, _ in found.long_text.most_common(_MOST_ATTRIBUTES):
        matches = (key for key, words in _CONTENT_SETTINGS.items() if words.search(name.lower()))
        additions.append((next(matches), name))
    changed: dict[str, tuple[str, ...]] = {}
    for key, name in additions:
        table, _, field = key.partition(".")
        changed[key] = (*changed.get(key, getattr(getattr(settings, table), field)), name)

    tables = []
    if lacking & _NO_CALLER and settings.boundary == "user" and not candidates:
        tables.append(_TO_NAME_THE_USER)
    if lacking & _NO_CONTENT:
        tables.append(_TO_RECORD_CONTENT)
    changes = [
        (name, table[name]) for table in tables for name in found.conventions if name in table
    ]
    return Advice(candidates, changed, changes)


def applied(advice: Advice, settings: Settings) -> Settings:
    """The settings as they would be if the user took the advice."""
    for key, value in advice.settings.items():
        table, _, field = key.partition(".")
        section = structs.replace(getattr(settings, table), **{field: value})
        settings = structs.replace(settings, **{table: section})
    return settings
