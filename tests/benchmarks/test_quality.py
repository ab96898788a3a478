import pytest

from benchmarks.quality.__main__ import main
from benchmarks.quality.detectors import ANY, BASELINE, baseline_alarms, leakline_alarms
from benchmarks.quality.scenarios import SCENARIOS, build
from benchmarks.quality.scoring import Score, score
from benchmarks.quality.world import Case
from tests.embedding import model_or_skip

USERS = 10


def cases(world):
    return [*world.rows.values(), *world.reads]


def test_a_leak_is_found_only_where_its_owner_is_named():
    victims = {"right": "ann", "wrong": "ann", "missed": "ann", "alarm": None, "quiet": None}
    planted = [Case(name, "", "bob", "", 0, victim) for name, victim in victims.items()]
    result = score(planted, {"right": {"ann"}, "wrong": {"cy"}, "alarm": {"ann"}})
    assert result == Score(leaks=3, found=1, misnamed=1, innocent=2, false_alarms=1)
    assert (result.precision, result.recall, result.false_alarm_rate) == (1 / 3, 1 / 3, 1 / 2)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_seed_fixes_the_world_and_only_leaking_scenarios_have_victims(scenario):
    one, same, other = (cases(build(scenario, seed, USERS)) for seed in (1, 1, 2))
    assert one == same != other
    innocent = scenario in ("clean", "legitimate duplicates")
    assert any(case.victim for case in one) != innocent


def test_the_baseline_sees_a_whole_copy_but_not_one_inside_a_prompt():
    world = build("broken filter", 1, USERS)
    alarms = baseline_alarms(world)
    recall = {
        kind: score((read for read in world.reads if read.kind == kind), alarms).recall
        for kind in ("only its text logged", "inside a prompt")
    }
    assert recall == {"only its text logged": 1, "inside a prompt": 0}


def test_one_command_prints_every_scenario_beside_the_baseline(capsys):
    main(["--users", str(USERS)])
    tables = capsys.readouterr().out.split("\n\n")[1:]
    for scenario, table in zip(SCENARIOS, tables, strict=False):
        assert table.startswith(scenario)
        assert ANY in table
        assert BASELINE in table
    assert len(tables) == len(SCENARIOS) + 2


@pytest.mark.model
def test_semantic_finds_more_of_the_reworded_scenario():
    model_or_skip()
    world = build("reworded", 1, 2 * USERS)
    plain, semantic = (
        score(cases(world), leakline_alarms(world, semantic=on)[ANY]) for on in (False, True)
    )
    assert 0.5 < plain.recall < semantic.recall
