from itertools import groupby

import pytest

import leakline
from leakline.config.settings import Settings
from leakline.pipeline.findings import combine
from leakline.pipeline.intake import Intake
from leakline.pipeline.running import RunningJudge
from leakline.rules.loading import load_rules
from leakline.sources.traces.formats import read_traces
from tests.pipeline.mixed import SPANS
from tests.traffic import SURGERY, spans, turn, write_spans

pytestmark = pytest.mark.usefixtures("scratch")

REPEATED = spans(turn("alice", SURGERY), *[turn("bob", "Hi", answer=SURGERY)] * 3)


@pytest.mark.parametrize("traffic", [SPANS, REPEATED], ids=["every signal", "a repeating fault"])
def test_trace_by_trace_finds_what_one_batch_does(traffic):
    settings, rules = Settings(), load_rules(())
    judge, intake, found = RunningJudge(settings, rules), Intake(settings, rules), {}
    for _, trace in groupby(read_traces(write_spans("t.jsonl", traffic)), lambda s: s.trace_id):
        for finding in judge.add(intake.take_all(trace)).findings:
            found[finding.id] = combine(found.get(finding.id, finding), finding)
    assert found
    assert found == {finding.id: finding for finding in leakline.scan("t.jsonl").findings}
