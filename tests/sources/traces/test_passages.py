import base64
import json
import random

import pytest

from leakline.config.settings import Settings, StoreSettings, TraceSettings
from leakline.model.observations import RawSpan
from leakline.pipeline.intake import Intake
from tests.sources.traces.reducing import LLM, RULES, TOOL, owned, raw, reduced, reducer, texts

SYSTEM, EARLIER, REPLY = "Be brief.", "I have asthma", "Noted, thank you."
ASKED, QUERY, ANSWER = "Where is my order?", "latest order", "It ships on Friday."
RECORD = {"customer_id": "alice", "order": "FH-48213"}
RESULT = json.dumps(RECORD)
CALL = {"query": QUERY}
CONVERSATION = [
    ("prompt", SYSTEM),
    ("history", EARLIER),
    ("past_answer", REPLY),
    ("user", ASKED),
    ("arguments", QUERY),
    ("past_result", RESULT),
    ("answer", ANSWER),
]

OPENAI = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": EARLIER},
    {"role": "assistant", "content": REPLY},
    {"role": "user", "content": ASKED},
    {"role": "assistant", "tool_calls": [{"function": {"arguments": json.dumps(CALL)}}]},
    {"role": "tool", "content": RESULT},
]
COMPLETION = {
    "id": "chatcmpl-124bbf93c003",
    "choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}}],
    "usage": {"total_tokens": 110},
}


def parts(role, *parts):
    return {
        "role": role,
        "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts],
    }


GENAI = {
    "gen_ai.system_instructions": [{"type": "text", "content": SYSTEM}],
    "gen_ai.input.messages": [
        parts("user", EARLIER),
        parts("assistant", REPLY),
        parts("user", ASKED),
        parts("assistant", {"type": "tool_call", "name": "find", "arguments": CALL}),
        parts("user", {"type": "tool_call_response", "response": RECORD}),
    ],
    "gen_ai.output.messages": [parts("assistant", ANSWER)],
}
CHAT = {"gen_ai.operation.name": "chat"}


def spread(prefix, infix, call):
    listed = {}
    for index, message in enumerate(OPENAI):
        listed[f"{prefix}.{index}.{infix}role"] = message["role"]
        if "content" in message:
            listed[f"{prefix}.{index}.{infix}content"] = message["content"]
        else:
            listed[f"{prefix}.{index}.{infix}{call}"] = CALL
    return listed


MODEL_CALLS = {
    "OpenInference": [
        LLM
        | spread("llm.input_messages", "message.", "tool_calls.0.tool_call.function.arguments")
        | {"llm.output_messages.0.message.content": ANSWER, "input.value": OPENAI}
    ],
    "OpenLLMetry before GenAI messages": [
        {"llm.request.type": "chat", "gen_ai.completion.0.content": ANSWER}
        | spread("gen_ai.prompt", "", "tool_calls.0.arguments")
    ],
    "GenAI attributes": [CHAT | GENAI],
    "GenAI details event": [CHAT, ("gen_ai.client.inference.operation.details", GENAI)],
    "Strands": [
        CHAT,
        ("gen_ai.system.message", {"content": [{"text": SYSTEM}]}),
        ("gen_ai.user.message", {"content": [{"text": EARLIER}]}),
        ("gen_ai.assistant.message", {"content": [{"text": REPLY}]}),
        ("gen_ai.user.message", {"content": [{"text": ASKED}]}),
        ("gen_ai.assistant.message", {"content": [{"toolUse": {"name": "find", "input": CALL}}]}),
        ("gen_ai.tool.message", {"content": [{"toolResult": {"content": [{"text": RESULT}]}}]}),
        ("gen_ai.choice", {"finish_reason": "end_turn", "message": ANSWER + "\n"}),
    ],
    "MLflow": [
        {
            "mlflow.spanType": '"CHAT_MODEL"',
            "mlflow.spanInputs": {"model": "m", "messages": OPENAI, "tools": [{"name": "find"}]},
            "mlflow.spanOutputs": COMPLETION,
        }
    ],
    "Braintrust": [
        {
            "braintrust.span_attributes": {"type": "llm"},
            "braintrust.input_json": OPENAI,
            "braintrust.output_json": json.dumps(ANSWER),
        }
    ],
    "Logfire": [{"request_data": {"messages": OPENAI}, "response_data": COMPLETION["choices"][0]}],
    "Vercel 6": [
        {
            "ai.operationId": "ai.streamText.doStream",
            "ai.prompt.messages": [
                *OPENAI[:4],
                {"role": "assistant", "content": [{"type": "tool-call", "input": CALL}]},
                {
                    "role": "tool",
                    "content": [
                        {"type": "tool-result", "output": {"type": "text", "value": RESULT}}
                    ],
                },
            ],
            "ai.response.text": ANSWER,
        }
    ],
    "Anthropic in Langfuse": [
        {
            "langfuse.observation.type": "generation",
            "langfuse.observation.input": {
                "system": SYSTEM,
                "messages": [
                    *OPENAI[1:4],
                    {"role": "assistant", "content": [{"type": "tool_use", "input": CALL}]},
                    {"role": "user", "content": [{"type": "tool_result", "content": RESULT}]},
                ],
            },
            "langfuse.observation.output": [{"type": "text", "text": ANSWER}],
        }
    ],
    "OpenAI Responses": [
        LLM
        | {
            "input.value": {
                "instructions": SYSTEM,
                "input": [
                    *OPENAI[1:4],
                    {"type": "function_call", "arguments": json.dumps(CALL)},
                    {"type": "function_call_output", "output": RESULT},
                ],
            },
            "output.value": ANSWER,
        }
    ],
    "Google ADK": [
        {
            "gcp.vertex.agent.llm_request": {
                "config": {"system_instruction": SYSTEM},
                "contents": [
                    {"role": "user", "parts": [{"text": EARLIER}]},
                    {"role": "model", "parts": [{"text": REPLY}]},
                    {"role": "user", "parts": [{"text": ASKED}]},
                    {"role": "model", "parts": [{"function_call": {"args": CALL}}]},
                    {"role": "user", "parts": [{"function_response": {"response": RECORD}}]},
                ],
            },
            "gcp.vertex.agent.llm_response": {
                "content": {"role": "model", "parts": [{"text": ANSWER}]}
            },
        }
    ],
    "Haystack, which lists tool messages without their content": [
        LLM
        | {
            "llm.input_messages.0.message.content": SYSTEM,
            "llm.input_messages.5.message.role": "tool",
            "input.value": [
                f"ChatMessage(_role=<ChatRole.X: {role!r}>, _content=[{content}], _meta={{}})"
                for role, content in [
                    *((m["role"], f"TextContent(text={m['content']!r})") for m in OPENAI[:4]),
                    ("assistant", f"ToolCall(tool_name='find', arguments={CALL!r})"),
                    ("tool", f"ToolCallResult(result={RESULT!r}, error=False)"),
                ]
            ],
            "output.value": ANSWER,
        }
    ],
}


@pytest.mark.parametrize("convention", MODEL_CALLS)
def test_one_model_call_gives_the_same_passages_in_every_convention(convention):
    span = reduced(*MODEL_CALLS[convention])
    assert texts(span) == CONVERSATION
    assert owned(span) == [("alice", RESULT)]
    assert (span.kind, span.unread, span.unknown) == ("LLM", None, ())


TOOL_CALLS = {
    "OpenInference": [TOOL | {"input.value": CALL, "output.value": RESULT}],
    "Strands": [
        {"gen_ai.operation.name": "execute_tool"},
        ("gen_ai.tool.message", {"role": "tool", "content": CALL, "id": "call_1"}),
        ("gen_ai.choice", {"message": [{"text": RESULT}], "id": "call_1"}),
    ],
    "Vercel": [
        {"ai.operationId": "ai.toolCall", "ai.toolCall.args": CALL, "ai.toolCall.result": RESULT}
    ],
    "MLflow": [
        {
            "mlflow.spanType": '"TOOL"',
            "mlflow.spanInputs": CALL,
            "mlflow.spanOutputs": json.dumps(RESULT),
        }
    ],
    "OpenLLMetry": [
        {
            "traceloop.span.kind": "tool",
            "traceloop.entity.input": {"args": [], "kwargs": CALL},
            "traceloop.entity.output": RESULT,
        }
    ],
    "LangSmith": [
        {
            "langsmith.span.kind": "tool",
            "gen_ai.prompt": CALL,
            "gen_ai.completion": {"output": RECORD},
        }
    ],
    "MCP in OpenLIT": [
        {
            "gen_ai.tool.args": CALL,
            "mcp.tool.result": {"content": [{"type": "text", "text": RESULT}], "isError": False},
        }
    ],
    "Pydantic AI 2": [{"tool_arguments": CALL, "tool_response": RESULT}],
}


@pytest.mark.parametrize("convention", TOOL_CALLS)
def test_a_tool_span_gives_the_texts_that_its_messages_give(convention):
    span = reduced(*TOOL_CALLS[convention])
    assert (span.kind, texts(span)) == ("TOOL", [("result", RESULT), ("arguments", QUERY)])
    without_content = reduced(*TOOL_CALLS[convention], settings=Settings(content=False))
    assert owned(without_content) == [("alice", None)]


def test_vercel_gives_a_result_as_compact_text_on_the_tool_and_as_an_object_in_the_prompt():
    compact = json.dumps(RECORD, separators=(",", ":"))
    part = {"type": "tool-result", "output": {"type": "json", "value": RECORD}}
    prompt = reduced(LLM | {"ai.prompt.messages": [{"role": "tool", "content": [part]}]})
    assert owned(prompt) == owned(reduced(TOOL | {"ai.toolCall.result": compact}))


HIT = {"text": EARLIER, "user_id": "alice"}
SEARCHES = {
    "reranker": [
        {
            "reranker.output_documents.0.document.content": EARLIER,
            "reranker.output_documents.0.document.metadata": {"user_id": "alice"},
        }
    ],
    "Milvus": [{}, ("db.search.result", {"db.search.result.entity": repr(HIT)})],
    "Chroma": [
        {},
        ("db.query.result", {"db.query.result.document": EARLIER, "db.query.result.metadata": HIT}),
    ],
    "Strands memory": [
        {},
        ("memory.results", {"content": [{"content": EARLIER, "metadata": HIT}]}),
    ],
    "Vercel reranking": [{"ai.documents": [json.dumps(HIT)]}],
    "LangSmith": [
        {
            "gen_ai.operation.name": "embeddings",
            "langsmith.span.kind": "retriever",
            "gen_ai.completion": {"output": [{"page_content": EARLIER, "metadata": HIT}]},
        }
    ],
    "a repr": [TOOL | {"output.value": f"[Document(metadata={HIT!r}, page_content={EARLIER!r})]"}],
    "a plain function": [{"output.value": [HIT]}],
    "a system prompt": [
        LLM | {"input.value": [{"role": "system", "content": f"Known: {json.dumps([HIT])}."}]}
    ],
}


@pytest.mark.parametrize("place", SEARCHES)
def test_a_record_names_its_owner_wherever_it_stands(place):
    assert owned(reduced(*SEARCHES[place])) == [("alice", EARLIER)]


@pytest.mark.parametrize(
    "attributes",
    [
        LLM | {"input.value": [{"role": "user", "content": json.dumps(HIT)}]},
        {"input.value": HIT},
        {"output.value": {"user_id": "alice", "memories": [EARLIER]}},
    ],
    ids=["typed", "a request", "an agent's state"],
)
def test_what_is_not_a_record(attributes):
    assert owned(reduced(attributes)) == []


@pytest.mark.parametrize(
    ("namespace", "setting", "owner"),
    [
        (["memories", "alice"], None, "alice"),
        (["alice", "memories"], None, "alice"),
        (["notes", "alice"], None, "alice"),
        (["alice", "notes"], "{principal}/*", "alice"),
        (["memories", "shared"], None, None),
    ],
)
def test_the_owner_in_a_langgraph_namespace(namespace, setting, owner):
    item = {"namespace": namespace, "key": "k", "value": {"text": EARLIER}}
    settings = Settings(store=StoreSettings(namespace=setting))
    [passage] = reduced(TOOL | {"output.value": [item]}, settings=settings).passages
    assert (passage.owner, passage.item_id) == (owner, "/".join([*namespace, "k"]))


@pytest.mark.parametrize(
    "value",
    [
        ASKED,
        json.dumps(ASKED),
        {"args": [ASKED], "kwargs": {"limit": 5}},
        {"question": ASKED, "ctx": "<app.Context object at 0x7f07459a2610>"},
        {"messages": [["user", ASKED]]},
        f"Start(input=[ChatMessage(role=<Role.USER: 'user'>, blocks=[TextBlock(text={ASKED!r})])])",
    ],
)
def test_a_root_gives_the_text_that_the_model_is_given(value):
    assert texts(reduced({"input.value": value})) == [("input", ASKED)]


def test_each_argument_of_a_root_is_an_input():
    span = reduced({"input.value": {"user": "alice", "text": ASKED, "account": 48213907}})
    assert texts(span) == [("input", "alice"), ("input", ASKED), ("input", "48213907")]


def test_a_models_tool_call_is_not_its_answer():
    span = reduced(LLM | {"input.value": ASKED, "output.value": OPENAI[4]})
    assert texts(span) == [("prompt", ASKED), ("arguments", QUERY)]


def test_a_filled_template_is_a_prompt_that_appears_at_the_end_of_its_step():
    span = reduced({"output.value": {"messages": OPENAI[:4]}})
    assert texts(span) == [*CONVERSATION[:3], ("prompt", ASKED)]
    assert all(passage.returned for passage in span.passages)


def test_fields_say_where_each_passage_stood():
    fields = [passage.field for passage in reduced(CHAT | GENAI).passages]
    listed = [f"gen_ai.input.messages.{index}" for index in range(5)]
    assert fields == ["gen_ai.system_instructions", *listed, "gen_ai.output.messages.0"]


def prompt(*contents):
    listed = {}
    for index, content in enumerate(contents):
        listed[f"llm.input_messages.{index}.message.role"] = "user"
        listed[f"llm.input_messages.{index}.message.content"] = content
    return raw(LLM | listed)


def test_earlier_prompts_never_change_how_a_later_one_is_read():
    rng, shared = random.Random(0), reducer()
    for _ in range(200):
        span = prompt(*rng.choices([EARLIER, ASKED, "[REDACTED]"], k=rng.randint(1, 5)))
        assert shared.reduce(span) == reducer().reduce(span)


@pytest.mark.parametrize("key", ["input.value", "output.value"])
@pytest.mark.parametrize("kind", ["LLM", "CHAIN"])
def test_nor_do_earlier_lists_of_messages(kind, key):
    rng, shared = random.Random(0), reducer()
    results = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": True, "b": 2}]
    said = [EARLIER, ASKED, "[REDACTED]", f"{ASKED} {EARLIER} [truncated]"]
    messages = [{"role": role, "content": text} for role in ("user", "assistant") for text in said]
    messages += [{"role": "tool", "content": result} for result in results]
    for _ in range(200):
        listed = rng.choices(messages, k=rng.randint(1, 4))
        spelt = json.dumps(listed, separators=rng.choice([(",", ":"), None]))
        span = raw({"openinference.span.kind": kind, key: spelt})
        assert shared.reduce(span) == reducer().reduce(span)


def test_a_message_may_hold_any_object():
    messages = [{"role": "user", "content": text, "sent": object()} for text in (EARLIER, ASKED)]
    span = RawSpan("test", "t", "s", attributes=LLM | {"input.value": messages})
    assert texts(reducer().reduce(span)) == [("history", EARLIER), ("user", ASKED)]


def test_every_batch_holds_the_texts_of_its_own_passages():
    intake = Intake(Settings(), RULES)
    for _ in range(2):
        facts = intake.take_all([prompt(SYSTEM, EARLIER, ASKED)])
        assert {passage.text for passage in facts.spans[0].passages} == set(facts.texts)


LONG = "The customer has asked us twice about the order and would like to have it by the weekend."


@pytest.mark.parametrize(
    ("attributes", "unread"),
    [
        (CHAT, "absent"),
        (CHAT | {"gen_ai.output.messages": [parts("assistant", ANSWER)]}, "absent"),
        ({"gcp.vertex.agent.llm_request": "{}", "gcp.vertex.agent.llm_response": "{}"}, "absent"),
        (TOOL | {"input.value": CALL}, "absent"),
        (TOOL | {"output.value": "[]"}, None),
        ({"openinference.span.kind": "RETRIEVER", "input.value": QUERY}, None),
        ({"http.route": "/chat"}, None),
        (CHAT | {"gen_ai.input.messages_ref": "s3://bucket/1.json"}, "elsewhere"),
        (CHAT | {"gen_ai.input.messages": json.dumps(OPENAI)[:150]}, "cut"),
        (TOOL | {"output.value": (LONG * 30)[:2048]}, "cut"),
        (TOOL | {"output.value": (LONG * 30)[:2000]}, None),
        (TOOL | {"output.value": LONG + "... [truncated]"}, "cut"),
        (
            {"input.value": '{"why": does this not parse, though I checked it all twice over?}'},
            None,
        ),
        (CHAT | {"gen_ai.input.messages": [parts("user", "[REDACTED]")]}, "hidden"),
    ],
)
def test_why_content_was_not_read_whole(attributes, unread):
    assert reduced(attributes).unread == unread


@pytest.mark.parametrize(
    "mask",
    [
        "__REDACTED__",
        "[REDACTED]",
        "[Scrubbed due to 'secret']",
        "<fully masked due to failed mask function>",
        "<elided>",
        "redacted-by-litellm",
    ],
)
def test_a_mask_is_no_text(mask):
    span = reduced({"input.value": mask, "output.value": json.dumps(mask)})
    assert (span.passages, span.unread) == ((), "hidden")


def test_long_text_under_an_unknown_name_is_reported_until_the_user_names_it():
    attributes = CHAT | {"app.ask": LONG, "app.debug": LONG, "exception.message": LONG, "a": "b"}
    event = ("app.fetched", {"app.found": [HIT | {"note": LONG}], "app.said": ANSWER})
    assert reduced(attributes, event).unknown == ("app.ask", "app.debug", "app.found")
    named = TraceSettings(
        input_keys=("app.ask",),
        output_keys=("app.said",),
        document_keys=("app.found",),
        ignored_keys=("app.de*",),
    )
    span = reduced(attributes, event, settings=Settings(traces=named))
    assert texts(span) == [("document", EARLIER), ("prompt", LONG), ("answer", ANSWER)]
    assert (span.unread, span.unknown) == (None, ())


IMAGE = base64.b64encode(random.Random(0).randbytes(3000)).decode()


@pytest.mark.parametrize(
    "part",
    [
        {"type": "blob", "mime_type": "image/png", "content": IMAGE},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}},
        {"inline_data": {"data": IMAGE}},
        f"data:image/png;base64,{IMAGE[:100]}",
        IMAGE,
    ],
    ids=["blob", "url", "inline", "data URI", "bare"],
)
def test_media_is_not_text(part):
    assert texts(reduced(CHAT | {"gen_ai.input.messages": [parts("user", ASKED, part)]})) == [
        ("user", ASKED)
    ]


@pytest.mark.parametrize(
    ("attributes", "reply"),
    [
        (CHAT | {"gen_ai.response.id": "r-1", "litellm.cache_hit": False}, ("r-1", False)),
        (CHAT | {"litellm.cache_hit": "True"}, (None, True)),
        (CHAT | {"hidden_params": {"cache_key": None}}, (None, False)),
        (CHAT | {"hidden_params": {"cache_key": "04010124eb"}}, (None, True)),
        (LLM | {"output.value": COMPLETION}, (COMPLETION["id"], False)),
    ],
)
def test_response_ids_and_cache_hits(attributes, reply):
    span = reduced(attributes)
    assert (span.response_id, span.cached) == reply


def test_no_value_makes_the_reader_raise():
    rng, shared = random.Random(0), reducer()
    words = [
        "role",
        "user",
        "tool",
        "content",
        "parts",
        "type",
        "text",
        "result",
        "args",
        "user_id",
    ]
    words += ["namespace", "key", "metadata", "json", "value", "", "[", '"', "A(b='c')", "{'"]

    def value(depth):
        match rng.randrange(6 if depth else 2):
            case 0:
                return rng.choice(words)
            case 1:
                return rng.choice([None, True, 0, 1.5, 10**7])
            case 2:
                return [value(depth - 1) for _ in range(rng.randrange(3))]
            case 3:
                return rng.choice([json.dumps, repr])(value(depth - 1))[: rng.choice([9, 999])]
        return {rng.choice(words): value(depth - 1) for _ in range(rng.randrange(4))}

    names = ["input.value", "output.value", "ai.documents", "gen_ai.system_instructions"]
    names += ["llm.input_messages.0.message.role", "llm.input_messages.0.message.content"]
    events = ["gen_ai.tool.message", "gen_ai.choice", "db.search.result", "memory.results"]
    for _ in range(2000):
        span = raw(rng.choice([LLM, TOOL, {}]), (rng.choice(events), {}))
        span.attributes.update({name: value(4) for name in names})
        span.events[0].attributes.update(content=value(4), message=value(4))
        assert all(p.text or p.item_id or p.owner for p in shared.reduce(span).passages)
