"""Finding rule files and reading them, with every error of every file reported at once."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.rules.document import parse_documents
from leakline.rules.parsing import parse_rule, skip_unparsed
from leakline.rules.rule import Rule
from leakline.rules.ruleset import RuleSet
from leakline.sources.files.files import expand, open_input

DRIFT_RULE = "ATR-2026-00548"
BUILTIN = Path(__file__).with_name("builtin")

_MAX_BYTES = 256 << 10
_MAX_ERRORS_SHOWN = 50


def load_rules(paths: Sequence[str]) -> RuleSet:
    """The built-in rules and those at `paths`. Of two with one id, the later is run."""
    named, skipped = read_rules(paths)
    rules = {rule.info.id: rule for rule in named}
    skipped += [
        Gap(
            "rule_skipped",
            f"rule {rule.info.id} was skipped: {rules[rule.info.id].source} has the same id",
            "give each rule its own id",
            source=rule.source,
        )
        for rule in named
        if rules[rule.info.id] is not rule
    ]
    builtin = {rule.info.id: rule for rule in builtin_rules()}
    return RuleSet([*(builtin | rules).values()], skipped)


@cache
def builtin_rules() -> tuple[Rule, ...]:
    return tuple(read_rules([str(BUILTIN)])[0])


def read_rules(paths: Sequence[str]) -> tuple[list[Rule], list[Gap]]:
    """The trace rules in these files and folders, and a gap for each rule of another method."""
    found: list[Rule | Gap] = []
    errors: list[str] = []
    for file in expand(file for path in paths for file in _files(path)):
        try:
            found += _read(file)
        except LeaklineError as error:
            errors += str(error).splitlines()
    if errors:
        if (more := len(errors) - _MAX_ERRORS_SHOWN) > 0:
            errors[_MAX_ERRORS_SHOWN:] = [f"and {more:,} more"]
        raise LeaklineError("\n".join(errors))
    return [r for r in found if isinstance(r, Rule)], [g for g in found if isinstance(g, Gap)]


def _files(path: str) -> list[str]:
    files = expand([path])
    if Path(path).is_dir():
        files = [file for file in files if file.lower().endswith((".yaml", ".yml"))]
        if not files:
            raise LeaklineError(f"{path}: the folder holds no .yaml or .yml file")
    return files


def _read(path: str) -> list[Rule | Gap]:
    with open_input(path) as file:
        data = file.stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise LeaklineError(f"{file.name}: a rule file may hold at most {_MAX_BYTES >> 10} KiB")
    if gap := skip_unparsed(data, file.name):
        return [gap]
    errors: list[tuple[int, str]] = []
    parsed = [parse_rule(document, file.name) for document in parse_documents(data, errors)]
    if not parsed and not errors:
        errors.append((1, "holds no rule"))
    if errors:
        lines = (f"{file.name}:{line}: {problem}" for line, problem in sorted(set(errors)))
        raise LeaklineError("\n".join(lines))
    return [rule for rule in parsed if rule is not None]
