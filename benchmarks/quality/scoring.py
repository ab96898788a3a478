"""Counts alarms against the labels, and prints the counts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass

from benchmarks.quality.detectors import Alarms
from benchmarks.quality.world import Case

_LINE = "{:46}{:>11}{:>8}{:>11}{:>14}{:>11}"
_COLUMNS = ("precision", "recall", "", "false alarms", "")


@dataclass(frozen=True)
class Score:
    leaks: int = 0
    found: int = 0
    """Leaks at which the right owner was named."""
    misnamed: int = 0
    """Owners named at a leak who were not its victim."""
    innocent: int = 0
    false_alarms: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float | None:
        return _share(self.found, self.found + self.misnamed + self.false_alarms)

    @property
    def recall(self) -> float | None:
        return _share(self.found, self.leaks)

    @property
    def false_alarm_rate(self) -> float | None:
        return _share(self.false_alarms, self.innocent)


def score(cases: Iterable[Case], alarms: Alarms) -> Score:
    named = [(case.victim, alarms.get(case.id, set())) for case in cases]
    leaks = [(victim, owners) for victim, owners in named if victim]
    return Score(
        leaks=len(leaks),
        found=sum(victim in owners for victim, owners in leaks),
        misnamed=sum(len(owners - {victim}) for victim, owners in leaks),
        innocent=len(named) - len(leaks),
        false_alarms=sum(bool(owners) for victim, owners in named if not victim),
    )


def table(title: str, scores: Mapping[str, Score]) -> Iterator[str]:
    yield ""
    yield _LINE.format(title, *_COLUMNS).rstrip()
    for name, result in scores.items():
        yield _LINE.format(
            f"  {name}",
            _percent(result.precision, 1),
            _percent(result.recall, 1),
            f"{result.found}/{result.leaks}" if result.leaks else "",
            _percent(result.false_alarm_rate, 2),
            f"{result.false_alarms}/{result.innocent}" if result.innocent else "",
        ).rstrip()


def _percent(share: float | None, digits: int) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
