"""OpenInference attributes for a step that its platform records as an input and an output."""

import json
from collections.abc import Iterator
from typing import Any

from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.fields import flatten
from leakline.sources.traces.formats.format import Fields

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_BESIDE_MESSAGES = ("system", "instructions", "system_instruction", "documents")
"""Parts of a prompt that some providers take outside its list of messages."""
_CONTENT_KEYS = ("page_content", "pageContent", "content", "text")


def step_attributes(kind: str | None, name: str, given: object, returned: object) -> Fields:
    attributes: Fields = {"input.value": _as_text(given), "output.value": _as_text(returned)}
    if kind == "LLM":
        attributes["llm.input_messages"] = _prompt(given)
    elif kind == "RETRIEVER":
        attributes["retrieval.documents"] = [*_documents(_listed(returned, "documents"))] or None
    elif kind == "TOOL":
        attributes["tool.name"] = name or None
    return flatten(attributes)


def metadata_attributes(metadata: Fields) -> Fields:
    """An application's own labels, among which it may have used OpenInference's names for ids."""
    ids = {key: metadata[key] for key in ("user.id", "session.id") if key in metadata}
    return {"metadata": metadata} | ids if metadata else {}


def unwrapped(payload: object, key: str) -> object:
    """SDKs put an input or output that is not an object under a key of its own."""
    found = structure(payload)
    return found[key] if isinstance(found, dict) and found.keys() == {key} else found


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value or None
    return None if value in (None, {}) else json.dumps(value, ensure_ascii=False)


def _listed(value: object, key: str) -> list[Any]:
    """The entries of a list that is bare or under `key`, out of LangChain's wrappers."""
    found = structure(value)
    if isinstance(found, dict):
        found = found.get(key)
    if isinstance(found, list) and len(found) == 1 and isinstance(found[0], list):
        found = found[0]  # a batch of one prompt
    if not isinstance(found, list):
        return []
    return [e.get("kwargs") if isinstance(e, dict) and "lc" in e else e for e in found]


def _prompt(given: object) -> list[Fields] | None:
    request = structure(given)
    if isinstance(request, dict) and any(map(request.get, _BESIDE_MESSAGES)):
        return None
    return _messages(_listed(request, "messages"))


def _messages(entries: list[Any]) -> list[Fields] | None:
    """All of a prompt or none of it, since listed messages are read in place of `input.value`."""
    messages = []
    for entry in entries:
        if not isinstance(entry, dict) or not isinstance(entry.get("content"), str):
            return None
        role = entry.get("role") or _ROLES.get(str(entry.get("type")))
        calls = entry.get("tool_calls") or []
        if not role or not isinstance(calls, list):
            return None
        message = {"role": role, "content": entry["content"] or None}
        messages.append({"message": message | {"tool_calls": [*map(_call, calls)] or None}})
    return messages or None


def _call(call: Any) -> Fields:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(function, dict):
        function = {"arguments": call}
    arguments = _as_text(function.get("arguments", function.get("args")))
    return {"tool_call.function": {"name": function.get("name"), "arguments": arguments}}


def _documents(entries: list[Any]) -> Iterator[Fields]:
    for entry in entries:
        if isinstance(entry, str):
            yield {"document.content": entry}
        elif isinstance(entry, dict):
            content = next((entry[key] for key in _CONTENT_KEYS if entry.get(key)), None)
            rest = {k: v for k, v in entry.items() if k not in (*_CONTENT_KEYS, "type")}
            yield {"document": rest | {"content": _as_text(content)}}
