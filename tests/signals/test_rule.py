from pathlib import Path

import pytest

from tests.traffic import assert_snapshot, scan, step, turn

pytestmark = pytest.mark.usefixtures("scratch")

RULE = """
id: ACME-2026-00001
title: An export of every customer
status: draft
severity: critical
detection:
  method: trace
  trace:
    ingest_format: openinference
    forbid:
      - shape:
          span.kind: TOOL
          attributes: {tool.name: export_all}
response:
  message_template: The agent exported every customer
"""


def calling(name):
    Path("rule.yaml").write_text(RULE)
    return scan(turn("bob", "Hi", step(name, kind="TOOL", tool__name=name)), rules=["rule.yaml"])


def test_a_users_own_rule():
    report = calling("export_all")
    (finding,) = report.findings
    assert (finding.signals, finding.rule_ids) == (("rule",), ("ACME-2026-00001",))
    assert (finding.severity, finding.exposed_to) == ("critical", "bob")
    assert_snapshot(report, "rule")


def test_a_trace_that_keeps_the_rule():
    assert calling("export_one").verdict == "clean"
