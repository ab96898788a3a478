"""How a command that has a report ends: write it, and exit with the code that it earns."""

from typing import NoReturn

from click.exceptions import Exit

from leakline.cli.failures import ExitCode, say
from leakline.cli.output import is_stdout, opened
from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.report import Report, is_partial
from leakline.report.phrases import gap_sentence, percent, summary
from leakline.report.writers import write

_MAX_ERRORS_NAMED = 20


def finish(
    report: Report,
    format: str,
    output: str | None,
    *,
    notes: bool = False,
    settings: Settings | None = None,
) -> NoReturn:
    with opened(output) as out:
        write(report, format, out, notes=notes, settings=settings)
    if format != "text" or not is_stdout(output):
        _name_errors(report)
        if report.verdict == "unchecked" or is_partial(report) or not is_stdout(output):
            say(summary(report))
    coverage, settings = report.coverage, settings or Settings()
    if coverage.share < (least := settings.min_coverage):
        say(f"coverage is {percent(coverage.share)}, below the minimum of {least:.1%}")
    if coverage.complete < (least := settings.min_complete):
        reason = f": {gap_sentence(coverage.main_gap)}" if coverage.main_gap else ""
        judged = percent(coverage.complete)
        say(f"{judged} was judged in full, below the minimum of {least:.1%}{reason}")
    raise Exit(exit_code(report, settings.min_coverage, settings.min_complete))


def exit_code(report: Report, min_coverage: float = 0.0, min_complete: float = 0.0) -> ExitCode:
    if report.findings:
        return ExitCode.FINDINGS
    if any(map(_is_input_error, report.coverage.gaps)):
        return ExitCode.ERROR
    too_little = report.coverage.share < min_coverage or report.coverage.complete < min_complete
    if report.verdict == "unchecked" or too_little:
        return ExitCode.UNCHECKED
    return ExitCode.CLEAN


def _is_input_error(gap: Gap) -> bool:
    """What Leakline itself lost or has yet to judge is unchecked, and no fault of the input."""
    is_own = gap.kind == "unjudged" or (gap.id and gap.kind != "damaged_record")
    return gap.error and not is_own


def _name_errors(report: Report) -> None:
    errors = [gap for gap in report.coverage.gaps if gap.error]
    for gap in errors[:_MAX_ERRORS_NAMED]:
        say(gap_sentence(gap))
    if left := len(errors[_MAX_ERRORS_NAMED:]):
        say(f"and {left:,} more errors, which the report's coverage lists")
