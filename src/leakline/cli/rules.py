"""`leakline rules`."""

from collections.abc import Iterable

import click
from click.exceptions import Exit

from leakline.cli import options
from leakline.cli.failures import ExitCode
from leakline.cli.output import opened
from leakline.model.coverage import Gap
from leakline.report.phrases import counted, gap_sentence, printable

_paths = click.argument("paths", nargs=-1, metavar="[PATH]...")


@click.group("rules")
def rules_group() -> None:
    """List and test ATR trace rules."""


@rules_group.command("list")
@_paths
@options.rules
@options.config
def list_rules(paths: tuple[str, ...], rules: tuple[str, ...], **_: object) -> None:
    """Show the rules that a scan would run, and those that it would skip.

    PATH: The same as --rules.
    """
    from leakline.rules.loading import builtin_rules, load_rules

    loaded = load_rules(_chosen(paths, rules))
    lines = [
        f"{rule.info.id}  {rule.info.severity:<8}  {rule.info.status:<12}  {rule.info.title}  "
        f"({'built in' if rule in builtin_rules() else rule.source})"
        for rule in loaded.rules
    ]
    _show(lines, loaded.skipped, f"{counted(len(lines), 'rule')} loaded")


@rules_group.command("test")
@_paths
@options.rules
@options.config
def run_cases(paths: tuple[str, ...], rules: tuple[str, ...], **_: object) -> None:
    """Run the test cases inside these rules or, given none, inside the built-in rule.

    PATH: The same as --rules.
    """
    from leakline.rules.cases import failures
    from leakline.rules.loading import builtin_rules, read_rules

    chosen = _chosen(paths, rules)
    tested, skipped = read_rules(chosen) if chosen else (builtin_rules(), [])
    lines, total, failed = [], 0, 0
    for rule in tested:
        problems, cases = failures(rule), len(rule.cases)
        total, failed = total + cases, failed + len(problems)
        verdict = "FAIL" if problems else "ok" if cases else "none"
        source = rule.source if chosen else "built in"
        lines.append(f"{verdict:<4}  {rule.info.id}  {_passed(len(problems), cases)}  ({source})")
        lines += [f"      {rule.source}:{line}: {problem}" for line, problem in problems]
    _show(lines, skipped, _passed(failed, total))
    if failed or not total:
        raise Exit(ExitCode.FINDINGS if failed else ExitCode.UNCHECKED)


def _chosen(paths: tuple[str, ...], rules: tuple[str, ...]) -> tuple[str, ...]:
    named = [*paths, *rules]
    return options.settings_from(rules=named or None).rules


def _passed(failed: int, total: int) -> str:
    return f"{total - failed:,} of {counted(total, 'case')} passed" if total else "no test cases"


def _show(lines: Iterable[str], skipped: Iterable[Gap], summary: str) -> None:
    skips = [gap_sentence(gap) for gap in skipped]
    ending = f"; {counted(len(skips), 'rule')} skipped." if skips else "."
    with opened(None) as out:
        out.writelines(f"{printable(line)}\n" for line in (*skips, *lines, summary + ending))
