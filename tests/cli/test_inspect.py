import json
import textwrap
from pathlib import Path

import pytest

from leakline.inspection import sampling
from tests.cli.running import leakline
from tests.traffic import MORTGAGE, ORCHIDS, SURGERY, chat, spans, step, tool, turn, write_spans

pytestmark = pytest.mark.usefixtures("scratch")


def inspect(*roots, flags=()):
    result = leakline("inspect", write_spans("t.jsonl", spans(*roots)), *flags)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def rows(output):
    return [" ".join(line.split()) for line in output.splitlines()]


def test_it_names_what_each_attribute_was_taken_as_and_shows_no_value():
    document = step(
        "search",
        kind="RETRIEVER",
        retrieval__documents__0__document__content=ORCHIDS,
        retrieval__documents__0__document__metadata='{"owner": "alice"}',
        http__route="/chat",
    )
    model = chat(("system", "Be brief"), ("user", SURGERY))
    output = inspect(turn("alice", SURGERY, document, tool("bank", MORTGAGE), model))
    assert {
        "Conventions openinference",
        "caller user.id (1 trace)",
        "session session.id (1 trace)",
        "typed text input.value (1 trace)",
        "prompt llm.input_messages (1 trace)",
        "tool result output.value (1 trace)",
        "document retrieval.documents (1 trace)",
        "1 of 1 document named an owner",
        "100.0% of these traces can be judged in full.",
    } <= set(rows(output))
    assert not any(word in output for word in ("alice", "surgery", "Larkspur", "orchids", "/chat"))


def custom(member):
    context = json.dumps(
        {"memberId": member, "plan": "pro", f"{member}@example.com": {"user": "x"}}
    )
    model = step("model", kind="LLM", acme__question=SURGERY, acme__reply=MORTGAGE)
    return step("chat", model, acme__context=context, acme__account="shop", ls_user_id=member)


def test_its_lines_close_the_gaps():
    Path("leakline.toml").write_text('[identity]\nuser_keys = ["mine"]\n')
    output = inspect(custom("m-1"), custom("m-2"))
    assert "acme.context.memberId looks like a user id: 2 values in 2 traces." in output
    assert output.count("looks like") == 1
    assert "0.0% of these traces can be judged in full, and 100.0% with the lines above." in output
    assert "m-1" not in output

    lines = textwrap.dedent(output.partition("leakline.toml:\n")[2].partition("0.0% of")[0])
    assert 'user_keys = ["mine", "acme.context.memberId"]' in lines
    assert 'output_keys = ["acme.reply"]' in lines
    Path("leakline.toml").write_text(lines)
    assert leakline("scan", "t.jsonl", "--min-complete", 1).exit_code == 0


def test_a_step_under_unknown_attributes_is_not_blamed_on_capture():
    model = step("model", kind="LLM", acme__question=SURGERY)
    output = inspect(turn("alice", "Hi", model))
    assert "1 trace held long text under acme.question" in output
    assert "capture" not in output.lower()


def test_it_names_the_setting_of_the_instrumentation():
    output = inspect(step("chat", kind=None, user="alice", gen_ai__operation__name="chat"))
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in output
    assert "using_attributes(user_id=...)" in inspect(step("agent", input__value="Hi"))


def test_it_suggests_the_id_of_the_boundary():
    roots = (step("a", user="u", input__value="Hi", app__workspace=name) for name in "xy")
    assert 'tenant_keys = ["app.workspace"]' in inspect(*roots, flags=["--boundary", "tenant"])


def test_a_sample_leaves_out_the_trace_that_it_cut_through(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_SPANS", 5)
    output = inspect(*(turn(user, "Hi", chat(("user", "Hi"))) for user in "abcd"))
    assert "a sample of 4 spans in 2 traces" in output
    assert "100.0%" in output


def test_an_attributes_name_cannot_move_the_cursor():
    assert "\x1b" not in inspect(step("a", user="alice", **{"x\x1b[2J": SURGERY}))


def test_bad_input_is_an_error_and_no_spans_is_unchecked():
    assert leakline("inspect", "absent.jsonl").exit_code == 2
    Path("empty.jsonl").touch()
    result = leakline("inspect", "empty.jsonl")
    assert (result.exit_code, "holds no spans" in result.stderr) == (3, True)
