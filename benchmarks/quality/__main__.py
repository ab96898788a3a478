"""Runs every scenario and prints the tables."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from benchmarks import quality
from benchmarks.quality.detectors import ANY, BASELINE, baseline_alarms, leakline_alarms
from benchmarks.quality.scenarios import SCENARIOS, build
from benchmarks.quality.scoring import Score, score, table
from leakline import LeaklineError
from leakline.model.findings import SIGNALS

_DETECTORS = (*SIGNALS, ANY, BASELINE)
_FEWEST_USERS = 10


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.quality",
        description=quality.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--users", type=int, default=60)
    parser.add_argument("--semantic", action="store_true")
    options = parser.parse_args(arguments)
    if options.users < _FEWEST_USERS:
        parser.error(f"--users must be at least {_FEWEST_USERS}")
    try:
        for line in _tables(options.seed, options.users, options.semantic):
            print(line)
    except LeaklineError as error:
        sys.exit(str(error))


def _tables(seed: int, users: int, semantic: bool) -> Iterator[str]:
    totals, kinds = defaultdict[str, Score](Score), defaultdict[str, Score](Score)
    yield f"Seed {seed}, {users} users. A signal's recall is out of all leaks, of whatever kind."
    for scenario in SCENARIOS:
        world = build(scenario, seed, users)
        cases = [*world.rows.values(), *world.reads]
        alarms = leakline_alarms(world, semantic=semantic) | {BASELINE: baseline_alarms(world)}
        scores = {name: score(cases, alarms.get(name, {})) for name in _DETECTORS}
        yield from table(scenario, _that_fired(scores))
        for name, result in scores.items():
            totals[name] += result
        for kind in dict.fromkeys(case.kind for case in cases):
            kinds[kind] += score((case for case in cases if case.kind == kind), alarms[ANY])
    yield from table("all scenarios", _that_fired(totals))
    yield from table("any signal, by kind of case", kinds)


def _that_fired(scores: Mapping[str, Score]) -> dict[str, Score]:
    return {
        name: result
        for name, result in scores.items()
        if result.precision is not None or name in (ANY, BASELINE)
    }


if __name__ == "__main__":
    main()
