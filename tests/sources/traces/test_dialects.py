import json

import pytest

from tests.traffic import ORCHIDS, SURGERY, gaps, leaks, scan, step, turn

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


def test_an_id_in_json_quotes_is_the_same_id():
    child = step("worker", **{"langfuse.observation.metadata.user_id": '"alice"'})
    assert not scan(step("root", child, user="alice")).findings


@pytest.mark.parametrize(
    "mask", ["[Scrubbed due to 'auth']", "<EMAIL_ADDRESS>", "a***@example.com"]
)
def test_a_masked_id_is_nobody_and_no_session(mask):
    assert gaps(scan(turn(mask, SURGERY), turn(mask, ORCHIDS)))["placeholder_ids"] == 2
    assert not scan(turn("alice", SURGERY, session=mask), turn("bob", "Hi", session=mask)).findings


def test_ids_that_differ_only_in_composition_are_one_user():
    report = scan(turn("zo\u00e9", SURGERY, session="s"), turn("zoe\u0301", "Hi", session="s"))
    assert (report.findings, report.coverage.principals) == ((), 1)


@pytest.mark.parametrize(
    ("other", "hinted"), [("Al Bo", True), ("albo", True), ("\uff41l bo", True), ("al do", False)]
)
def test_ids_that_look_alike_stay_apart_with_a_hint(other, hinted):
    [finding] = scan(turn("al bo", "Hi", session="s"), turn(other, "Hi", session="s")).findings
    assert ("identity.aliases" in finding.advice) == hinted


def model_call(user, system, question):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return step("model", kind="LLM", llm__user=user, input__value=json.dumps(messages))


def test_the_user_given_to_the_provider_counts_where_no_span_above_names_one():
    calls = model_call("alice", "Be brief", SURGERY), model_call("bob", SURGERY, "Hi")
    report = scan(*(step("POST /chat", call, kind=None) for call in calls))
    assert [(f.owner, f.exposed_to) for f in report.findings] == [("alice", "bob")]


def test_the_user_given_to_the_provider_may_be_a_hash_and_is_never_drift():
    report = scan(turn("alice", "Hi", model_call("bob", "Be brief", "Hi")), turn("bob", "Hello"))
    assert (report.findings, report.notes, report.coverage.principals) == ((), (), 2)


@pytest.mark.parametrize(("user", "callers"), [("alice", 1), ("what is the time?", 0)])
def test_mlflow_names_the_caller_in_the_arguments_of_the_root_alone(user, callers):
    lookup = step("lookup", kind=None, mlflow__spanInputs=json.dumps({"user_id": "bob"}))
    root = step("chat", lookup, kind=None, mlflow__spanInputs=json.dumps({"user": user}))
    report = scan(root)
    assert (report.findings, report.coverage.principals) == ((), callers)


def test_a_findings_id_does_not_depend_on_how_arguments_are_taken_apart():
    arguments = json.dumps({"args": ["alice", SURGERY], "kwargs": {}})
    [finding] = scan(turn("alice", arguments), turn("bob", "Hi", answer=SURGERY)).findings
    assert finding.id == "0c691475e4a27164"  # as the first release named it
