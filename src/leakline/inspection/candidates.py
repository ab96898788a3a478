"""Finds attributes that look like the caller's id, in traces that name no caller."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.config.settings import Boundary, Settings
from leakline.model.observations import RawSpan
from leakline.sources.files.values import as_id
from leakline.sources.traces.dialects import Dialects
from leakline.sources.traces.encodings import parsed

_NOUNS: dict[Boundary, str] = {
    "user": "user|enduser|usr|uid|customer|member|account|caller|actor|principal|subject|sub"
    "|patient|student|employee|visitor|email",
    "tenant": "tenant|org|organi[sz]ation|workspace|company|team|account|customer",
    "session": "session|conversation|thread|chat|dialog",
}
"""What applications call a principal, likeliest first."""
_SUFFIX = r"(?: ?(?:id|uuid|key|ref|name|number|no|email|hash|slug))?"
_DEVELOPER_IDS = ("ls_user_id", "wb_user_id", "db.user", "process.user.name")
"""They name whoever runs the application, not its user."""
_WORD_BREAK = re.compile(r"[._\-:/]+|(?<=[a-z])(?=[A-Z])")
_KEY = re.compile(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
"""A key inside JSON that is not like this may be content, and is not followed."""
_DEPTH = 3
_ID = re.compile(r"\S{1,128}")


class Candidate(Struct, frozen=True):
    name: str
    traces: int
    """In how many traces it has exactly one value."""
    values: int
    """How many distinct values it has in those."""


def id_candidates(
    sample: Sequence[RawSpan], trace_ids: Container[str], settings: Settings
) -> list[Candidate]:
    """Attributes of these traces that look like a caller's id, best first.

    Such an attribute has a likely name, keeps one value within a trace, and varies between traces.
    """
    directory, dialects = Directory(settings), Dialects(settings)
    nouns = _NOUNS[settings.boundary].split("|")
    patterns = [re.compile(rf"(?:^| ){noun}{_SUFFIX}$") for noun in nouns]
    seen = defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
    for raw in sample:
        if raw.trace_id in trace_ids:
            for name, value in _short_values(raw, dialects):
                seen[name][raw.trace_id].add(value)

    ranked = []
    for name, by_trace in seen.items():
        words = _WORD_BREAK.sub(" ", name).lower()
        rank = next((at for at, pattern in enumerate(patterns) if pattern.search(words)), None)
        if rank is None or name.endswith(_DEVELOPER_IDS):
            continue
        steady = [min(values) for values in by_trace.values() if len(values) == 1]
        ids = [value for value in steady if directory.principal(value)]
        if len(set(ids)) > 1 or len(ids) == len(by_trace) == 1:
            ranked.append((-len(ids), rank, name, Candidate(name, len(ids), len(set(ids)))))
    return [entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1])]


def _short_values(raw: RawSpan, dialects: Dialects) -> Iterator[tuple[str, str]]:
    """The (name, value) pairs of a span that could be ids, including those inside JSON.

    Content attributes are skipped, except the root's input, since an id in a tool's call or result
    names a record's owner and not the caller.
    """
    layout = dialects.layout((*raw.attributes,))
    content = {*layout.outputs, *layout.document_lists, *(layout.inputs if raw.parent_id else ())}
    content.update(key for document in layout.documents for key in document.keys.values())
    for key, value in raw.attributes.items():
        if key not in content:
            yield from _inside(key, value, _DEPTH)


def _inside(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(fields := parsed(value), Mapping):
        for key, inner in fields.items() if depth else ():
            if isinstance(key, str) and _KEY.fullmatch(key):
                yield from _inside(f"{name}.{key}", inner, depth - 1)
    elif type(value) in (str, int) and (id_ := as_id(value)) and _ID.fullmatch(id_):
        yield name, id_
