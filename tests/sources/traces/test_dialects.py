import json

import pytest

from tests.traffic import SURGERY, leaks, scan, step, turn

pytestmark = pytest.mark.usefixtures("scratch")

NAMING = {
    "OpenInference": lambda user: {"user.id": user},
    "OpenTelemetry": lambda user: {"enduser.id": user},
    "Langfuse": lambda user: {"langfuse.user.id": user},
    "LangSmith": lambda user: {"langsmith.metadata.user_id": user},
    "OpenLLMetry": lambda user: {"traceloop.association.properties.user_id": user},
    "inside metadata": lambda user: {"metadata": json.dumps({"user_id": user, "step": 3})},
}
MESSAGES = [{"role": "user", "parts": [{"type": "text", "content": SURGERY}]}]
SAYING = {
    "OpenInference": {"output.value": SURGERY},
    "OpenTelemetry": {"gen_ai.output.messages": json.dumps(MESSAGES)},
    "Langfuse": {"langfuse.observation.output": json.dumps({"content": SURGERY})},
    "OpenLLMetry": {"gen_ai.completion.0.content": SURGERY},
    "Vercel": {"ai.response.text": SURGERY},
}


def drifting(naming):
    return step("root", step("worker", **naming("alice")), **naming("bob"))


@pytest.mark.parametrize("dialect", NAMING)
def test_ids(dialect):
    assert leaks(scan(drifting(NAMING[dialect])).findings) == [("alice", "bob", "drift")]


@pytest.mark.parametrize("dialect", SAYING)
def test_content(dialect):
    report = scan(turn("alice", SURGERY), turn("bob", "Hi", step("model", **SAYING[dialect])))
    assert leaks(report.findings) == [("alice", "bob", "content")]


def test_a_key_of_the_users_own(scratch):
    traffic = drifting(lambda user: {"app.context": json.dumps({"member": user})})
    assert scan(traffic).verdict == "unchecked"
    (scratch / "leakline.toml").write_text('[identity]\nuser_keys = ["app.context.member"]\n')
    assert scan(traffic).findings


def test_a_number_and_its_string_are_one_id():
    child = step("worker", metadata=json.dumps({"user_id": 7001}))
    assert scan(step("root", child, metadata=json.dumps({"user_id": "7001"}))).verdict == "clean"
