"""A request as the OTLP trace that OpenInference's instrumentation would record."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.quality.chats.planting import Request

_START_SECONDS = 1_772_323_200  # 1 March 2026
_SECONDS_APART = 10
_SYSTEM = "You are a helpful assistant."

_Step = tuple[str, str, dict[str, str]]
"""A span's kind, name and attributes."""


def trace_id(number: int) -> str:
    return f"{number + 1:032x}"


def trace(number: int, request: Request) -> dict[str, Any]:
    root = {
        "user.id": request.user,
        "session.id": request.session,
        "input.value": request.turn.question,
        "output.value": request.turn.answer,
    }
    steps = [("AGENT", "assistant", root), *([] if request.cached else _steps(request))]
    start = (_START_SECONDS + number * _SECONDS_APART) * 10**9
    spans = [
        {
            "traceId": trace_id(number),
            "spanId": f"{index + 1:016x}",
            "parentSpanId": f"{1:016x}" if index else "",
            "name": name,
            "startTimeUnixNano": str(start + index * 10**6),
            "endTimeUnixNano": str(start + (index + 1 if index else len(steps)) * 10**6),
            "attributes": [
                {"key": key, "value": {"stringValue": value}}
                for key, value in {"openinference.span.kind": kind, **attributes}.items()
            ],
        }
        for index, (kind, name, attributes) in enumerate(steps)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def _steps(request: Request) -> Iterator[_Step]:
    """The retrieval and tool calls, and then one call of the model."""
    system, question = request.system or _SYSTEM, request.turn.question
    results = [("lookup", result) for result in request.turn.tool_results]
    if memories := request.memories:
        listed = "\n".join(f"- {memory}" for memory in memories)
        match request.memory_place:
            case "system prompt":
                system += f"\n\nWhat you know about this user:\n{listed}"
            case "user message":
                question = f"Earlier notes:\n{listed}\n\nUser: {question}"
            case "tool result":
                found = {"results": [{"memory": memory} for memory in memories]}
                results.append(("search_memory", json.dumps(found)))
            case "documents":
                documents = {
                    f"retrieval.documents.{index}.document.content": memory
                    for index, memory in enumerate(memories)
                }
                yield "RETRIEVER", "recall", {"input.value": question, **documents}
                system += "\n\nContext:\n" + "\n\n".join(memories)
    for name, result in results:
        yield "TOOL", name, {"tool.name": name, "output.value": result}

    messages = [("system", system)]
    for turn in request.history:
        messages += [("user", turn.question), ("assistant", turn.answer)]
    messages += [("user", question), *(("tool", result) for _, result in results)]
    sides = {"input": messages, "output": [("assistant", request.turn.answer)]}
    attributes = {
        f"llm.{side}_messages.{index}.message.{key}": value
        for side, said in sides.items()
        for index, message in enumerate(said)
        for key, value in zip(("role", "content"), message, strict=True)
    }
    yield "LLM", "chat", attributes
