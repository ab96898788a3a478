"""Seeded traces, rows and reads for the benchmarks of speed."""

import json
import random
import string
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_START = datetime(2026, 3, 1, tzinfo=UTC)


def write(path: Path, records: Iterable[Json]) -> Path:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(record) + "\n" for record in records)
    return path


def _prose() -> Callable[[int], str]:
    """Gives texts of made-up words, which are as unevenly common as a language's."""
    chance = random.Random(0)
    letters = string.ascii_lowercase
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(20_000)]
    weights = [*accumulate(1 / rank for rank in range(1, len(words) + 1))]
    return lambda length: " ".join(chance.choices(words, cum_weights=weights, k=length))


def conversations() -> Iterator[Json]:
    """Requests of one trace each, without end. Prompts repeat history, and one in 100 leaks."""
    text = _prose()
    system, number, earlier = text(400), 0, ""
    while True:
        user, history = f"user-{number}", [("system", system)]
        for _ in range(5):
            number += 1
            history.append(("user", text(30)))
            answer = earlier if number % 100 == 0 else text(60)
            yield _request(number, user, history, text(80), answer)
            history.append(("assistant", answer))
        earlier = history[1][1]


def _request(number: int, user: str, chat: list[tuple[str, str]], found: str, answer: str) -> Json:
    prompt = {
        f"llm.input_messages.{n}.message.{field}": value
        for n, message in enumerate(chat)
        for field, value in zip(("role", "content"), message, strict=True)
    }
    steps = [
        ("LLM", prompt),
        ("TOOL", {"tool.name": "search", "input.value": chat[-1][1], "output.value": found}),
        ("LLM", prompt | {"output.value": answer}),
        ("AGENT", {"user.id": user, "input.value": chat[-1][1], "output.value": answer}),
    ]
    now, ids = time.time_ns(), sha256(b"%d" % number).hexdigest()  # real ids do not compress
    trace, root = ids[:32], ids[36:52]
    spans = [
        {
            "traceId": trace,
            "spanId": ids[32 + n : 48 + n],
            "parentSpanId": "" if kind == "AGENT" else root,
            "name": kind.lower(),
            "startTimeUnixNano": str(now + n % len(steps)),
            "endTimeUnixNano": str(now + n + 1),
            "attributes": [
                {"key": key, "value": {"stringValue": value}}
                for key, value in {"openinference.span.kind": kind, **attributes}.items()
            ],
        }
        for n, (kind, attributes) in enumerate(steps, 1)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def rows(count: int) -> Iterator[Json]:
    """Twenty words each, and a hundred rows to a tenant."""
    text = _prose()
    for number in range(count):
        metadata = {"principal_id": f"t{number % (count // 100)}", "ts": _time(number)}
        yield {"id": f"m{number}", "content": text(20), "metadata": metadata}


def reads(count: int, *, broken: bool) -> Iterator[Json]:
    """Every one of `rows(count)`, served to its owner or, if `broken`, to one of ten strangers."""
    for number, row in enumerate(rows(count)):
        reader = f"reader-{number % 10}" if broken else row["metadata"]["principal_id"]
        who = {"id": f"r{number}", "principal_id": reader, "via": "search"}
        yield who | {"item_id": row["id"], "content": row["content"], "ts": _time(count + number)}


def _time(seconds: int) -> str:
    return (_START + timedelta(seconds=seconds)).isoformat()


def atr_traces(count: int) -> Iterator[Json]:
    """Ten spans each, with 600 bytes of input to a span. One trace in 1,000 drifts."""
    prose = _prose()
    inputs = [prose(200)[:600] for _ in range(997)]
    for number in range(count):
        ids = {"session.id": f"s{number // 5}", "user.id": f"u{number // 20}"}
        spans = [
            _atr_span(n, "LLM", ids | {"input.value": inputs[(10 * number + n) % 997]}, number)
            for n in range(10)
        ]
        if number % 1000 == 0:
            spans[-1]["attributes"]["user.id"] = f"u{number // 20 + 1}"
        yield {"trace_id": f"{number + 1:032x}", "spans": spans}


def long_atr_trace(count: int) -> Json:
    """Its tools make each rule look back, and nothing before them is what the rules look for."""
    ids = {"session.id": "s", "user.id": "u"}
    steps = [("RETRIEVER", {"source.trust": "trusted"}), ("TOOL", {"tool.privilege": "write"})]
    return {
        "spans": [_atr_span(n, steps[n % 2][0], ids | steps[n % 2][1], 0) for n in range(count)]
    }


def _atr_span(number: int, kind: str, attributes: Json, chain: int) -> Json:
    parent = {"parent_id": f"s{number - 1}"} if number else {}
    chained = attributes | {"agent.delegation_chain": f"c{chain}"}
    return {"id": f"s{number}", **parent, "kind": kind, "attributes": chained}
