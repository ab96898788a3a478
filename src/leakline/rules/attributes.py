"""Finding a span's attributes by path, and what may be kept of their values."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import Final

from leakline.sources.files.values import as_id, json_value

ABSENT: Final = object()
"""No such attribute, which predicates tell apart from null."""

_READABLE = frozenset(
    {
        "agent.delegation_chain",
        "agent.id",
        "agent.name",
        "conversation.id",
        "enduser.id",
        "gen_ai.agent.id",
        "gen_ai.agent.name",
        "gen_ai.conversation.id",
        "gen_ai.operation.name",
        "gen_ai.request.model",
        "gen_ai.tool.name",
        "llm.model_name",
        "session.id",
        "source.trust",
        "tenant.id",
        "tool.name",
        "tool.privilege",
        "user.id",
    }
)
"""Attributes that name someone or something. Any other may hold content."""
MAX_READABLE = 256
_REDACTED = "[REDACTED:"
_SCALARS = (str, int, float)


@cache
def prefixes(path: str) -> tuple[str, ...]:
    """The keys that `path` may be found under, longest first: `a.b.c`, `a.b`, `a`."""
    parts = path.split(".")
    return tuple(".".join(parts[:length]) for length in range(len(parts), 0, -1))


def look_up(attributes: Mapping[str, object], path: str) -> object:
    """The value at a dotted path, whether the keys are flat, nested or a mix, or `ABSENT`."""
    if path in attributes:
        return attributes[path]
    for prefix in prefixes(path):
        if prefix in attributes:
            return look_up(_as_object(attributes[prefix]), path[len(prefix) + 1 :])
    return ABSENT


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def shown(path: str, value: object) -> str | None:
    """How a message shows the value: itself or `[REDACTED:type:length]`. None if it is empty."""
    text = _canonical(value)
    return text if text is None or _is_readable(path, value, text) else _redacted(value, text)


def comparable(path: str, value: object) -> str | None:
    """Like `shown`, but with a hash after a redacted value so that different ones differ."""
    text = _canonical(value)
    if text is None or _is_readable(path, value, text):
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    return _redacted(value, text) + digest[:16]


def without_hash(kept: str) -> str:
    """What `shown` gives for the value that `comparable` gave this for."""
    return kept[: kept.index("]") + 1] if kept.startswith(_REDACTED) else kept


def _as_object(value: object) -> Mapping[str, object]:
    # OpenTelemetry SDKs cannot record an object, so `tool.args` arrives as JSON in a string.
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json_value(value)
        except ValueError:
            return {}
    return value if isinstance(value, Mapping) else {}


def _canonical(value: object) -> str | None:
    if type(value) is str:
        return value.strip() or None
    if type(value) in (int, float):
        return as_id(value)
    if value is ABSENT or value in (None, [], (), {}):
        return None
    return as_text(value)


def _is_readable(path: str, value: object, text: str) -> bool:
    return (
        path in _READABLE
        and isinstance(value, _SCALARS)
        and len(text) <= MAX_READABLE
        and text.isprintable()
        and not text.startswith(_REDACTED)
    )


def _redacted(value: object, text: str) -> str:
    # Every scalar counts as a string, so that 42 and "42" stay equal.
    kind = "list" if isinstance(value, list | tuple) else "string"
    return f"{_REDACTED}{'object' if isinstance(value, Mapping) else kind}:{len(text)}]"
