import re
from pathlib import Path

import pytest

from tests.cli.running import leakline
from tests.rules.writing import rule_text

MANUAL = Path(__file__).parents[2] / "docs/reference/rules.md"
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
TRACE = "forbid: [{shape: {span.kind: TOOL}}]"


@pytest.fixture
def rules(tmp_path):
    def run(command, text):
        (tmp_path / "rule.yaml").write_text(text)
        return leakline("rules", command, tmp_path / "rule.yaml")

    return run


def test_the_built_in_rule_is_listed_and_passes_its_cases():
    assert re.match(
        r"ATR-2026-00548 +high .*\(built in\)\n1 rule", leakline("rules", "list").stdout
    )
    done = leakline("rules", "test")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "6 of 6 cases passed.")


def test_the_published_rules_and_the_draft_edition_pass(shared):
    done = leakline("rules", "test", "--rules", shared / "data/atr")
    assert done.exit_code == 0
    assert done.stdout.splitlines()[-1] == "62 of 62 cases passed; 1 rule skipped."


def test_the_manuals_rule_passes(rules):
    done = rules("test", EXAMPLE)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "2 of 2 cases passed.")


@pytest.mark.parametrize(
    ("cases", "problem"),
    [
        ("true_positives: [{input: {spans: [{kind: LLM}]}}]", "should trigger but did not"),
        ("true_negatives: [{input: {spans: [{kind: TOOL}]}}]", "should not trigger but did"),
        ("true_negatives: [{input: some text}]", "the input is not ATR span JSON"),
    ],
)
def test_a_failing_case_is_named_by_its_line(rules, cases, problem):
    done = rules("test", rule_text(TRACE, more=f"test_cases:\n  {cases}"))
    assert done.exit_code == 1
    assert f"rule.yaml:10: {problem}" in done.stdout


def test_no_cases_is_no_pass(rules):
    assert rules("test", rule_text(TRACE)).exit_code == 3


@pytest.mark.parametrize("command", ["list", "test"])
def test_a_malformed_rule_is_an_input_error(rules, command):
    done = rules(command, rule_text("forbid: [{shape: {}}]"))
    assert done.exit_code == 2
    assert "rule.yaml:8: shape would match every span" in done.stderr


def test_control_characters_never_reach_the_terminal(rules):
    done = rules("list", rule_text(TRACE, id='"X\\e[2J"'))
    assert "X?[2J" in done.stdout
