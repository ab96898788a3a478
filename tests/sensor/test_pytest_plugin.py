"""One run of a real pytest, which finds the plugin by its entry point."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

PYTEST = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest"]
SUITE = """
import sys
import pytest

@pytest.fixture
def recall(leakline_sensor):
    import leakline

    watched = leakline_sensor.watch(lambda: [{"id": "m1"}], store="rows.jsonl")

    def recall(user):
        with leakline.acting_as(user):
            watched()

    return recall

def test_unused():
    loaded = {name for name in sys.modules if name.startswith(("leakline", "msgspec", "numpy"))}
    ours = {"leakline", "leakline.version", "leakline.sensor", "leakline.sensor.pytest_plugin"}
    assert loaded == ours

def test_leak(recall):
    recall("bob")

def test_clean(recall):
    recall("alice")

def test_alias(recall):
    recall("ally")

@pytest.mark.leakline(identity={"service_principals": ["bob"]})
def test_marked(recall):
    recall("bob")

def test_anonymous(recall):
    recall(None)

def test_idle(leakline_sensor):
    pass

def test_miswired(leakline_sensor):
    def fetch():
        return [{"id": "m1"}]

    leakline_sensor.watch(fetch, store="rows.jsonl")
    fetch()

@pytest.mark.leakline(require_reads=True)
def test_miswired_strictly(leakline_sensor):
    test_miswired(leakline_sensor)

@pytest.mark.leakline(require_reads=True)
def test_strict(recall):
    recall("alice")

def test_own_failure(recall):
    recall("carol")
    assert 1 == 2
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "test_app.py").write_text(SUITE)
    (folder / "rows.jsonl").write_text(
        '{"id": "m1", "content": "Keeps bees", "metadata": {"principal_id": "alice"}}'
    )
    (folder / "leakline.toml").write_text(
        '[state]\ndir = "state"\n[identity.aliases]\nalice = ["ally"]'
    )
    options = ["-p", "leakline", "--strict-markers", "--junitxml=results.xml"]
    done = subprocess.run([*PYTEST, *options], cwd=folder, capture_output=True, text=True)
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    problems = {case.get("name"): {each.tag: each.text for each in case} for case in cases}
    return folder, done.stdout, problems


def test_a_leak_fails_the_test_and_prints_the_finding(run):
    problems = run[2]["test_leak"]
    assert list(problems) == ["failure"]
    assert "bob was served alice's memory" in problems["failure"]


@pytest.mark.parametrize(
    "name", ["unused", "clean", "alias", "marked", "idle", "miswired", "strict"]
)
def test_the_others_pass(run, name):
    assert run[2][f"test_{name}"] == {}


def test_reads_that_could_not_be_judged_fail_and_no_reads_warn(run):
    _, output, problems = run
    assert "named no reader" in problems["test_anonymous"]["failure"]
    assert "PytestWarning: leakline_sensor judged nothing" in output


def test_an_unused_wrapper_warns_and_fails_where_reads_are_required(run):
    folder, output, problems = run
    assert "PytestWarning: leakline_sensor saw no call of fetch" in output
    assert "saw no call of fetch" in problems["test_miswired_strictly"]["failure"]
    options = ["-p", "leakline", "-o", "leakline_require_reads=true", "-k", "idle or clean"]
    done = subprocess.run([*PYTEST, *options], cwd=folder, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout


def test_a_test_that_fails_by_itself_shows_the_leak_too(run):
    _, output, problems = run
    assert "assert 1 == 2" in problems["test_own_failure"]["failure"]
    assert "carol was served alice's memory" in output


def test_the_projects_state_is_left_alone(run):
    assert not (run[0] / "state").exists()
