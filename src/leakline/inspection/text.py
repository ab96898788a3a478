"""Inspects a sample, and lays the result out for a terminal."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from leakline.config.settings import Settings
from leakline.inspection.advice import Advice, advise, applied
from leakline.inspection.sampling import Sample
from leakline.inspection.survey import Survey, survey
from leakline.report.phrases import counted, percent
from leakline.report.text.layout import coverage_lines
from leakline.report.text.lines import BOLD, DIM, GREEN, INDENT, YELLOW, Line, prose

_MOST_NAMES = 4
"""For each meaning."""
_MOST_IGNORED = 15
_MOST_CANDIDATES = 3
_LABEL_WIDTH = 16


def inspection_lines(sample: Sample, settings: Settings) -> Iterator[Line]:
    found = survey(sample.spans, sample.gaps, settings)
    advice = advise(sample.spans, found, settings)
    yield from _overview(found, sample.is_whole)
    yield from _taken(found)
    yield from _ignored(found)
    yield from coverage_lines(found.coverage)
    yield from _advice(advice, settings)
    complete = found.coverage.complete
    outcome = f"{percent(complete)} of these traces can be judged in full"
    if advice.settings:
        after = survey(sample.spans, sample.gaps, applied(advice, settings)).coverage.complete
        outcome += f", and {percent(after)} with the lines above"
    yield Line(f"{outcome}.", GREEN if complete == 1 else YELLOW)
    yield Line("Nothing was compared. To look for leaks, run leakline scan.", DIM)


def _overview(found: Survey, is_whole: bool) -> Iterator[Line]:
    coverage = found.coverage
    size = f"{counted(coverage.spans, 'span')} in {counted(coverage.traces, 'trace')}"
    size += f", with {counted(coverage.principals, 'principal')}"
    yield _row("Read", size if is_whole else f"a sample of {size}")
    yield _row("Conventions", ", ".join(found.conventions) or "none recognised")
    yield _row("Span kinds", ", ".join(f"{kind} {n:,}" for kind, n in _ranked(found.kinds)))
    yield Line()


def _taken(found: Survey) -> Iterator[Line]:
    yield _row("Taken as", "from", BOLD)
    for meaning, names in found.taken.items():
        rows = [f"{name}  ({counted(count, 'trace')})" for name, count in _ranked(names)]
        if left := len(rows[_MOST_NAMES:]):
            rows[_MOST_NAMES:] = [f"and {left:,} more"]
        if meaning == "document" and rows:
            total = counted(found.documents, "document")
            rows.append(f"{found.documents_with_owner:,} of {total} named an owner")
        for at, row in enumerate(rows or ["nothing"]):
            yield _row("" if at else meaning, row, "" if rows else DIM)
    yield Line()


def _ignored(found: Survey) -> Iterator[Line]:
    """List the attributes that were not read. Long texts come first: they may be content."""
    names = sorted(_ranked(found.ignored), key=lambda entry: entry[0] not in found.long_text)
    for at, (name, count) in enumerate(names[:_MOST_IGNORED]):
        remark = ", long text" if name in found.long_text else ""
        yield _row("" if at else "Ignored", f"{name}  ({counted(count, 'span')}{remark})")
    if left := len(names[_MOST_IGNORED:]):
        yield _row("", f"and {left:,} more", DIM)
    if names:
        yield Line()


def _advice(advice: Advice, settings: Settings) -> Iterator[Line]:
    for each in advice.candidates[:_MOST_CANDIDATES]:
        extent = f"{counted(each.values, 'value')} in {counted(each.traces, 'trace')}"
        yield Line(f"{each.name} looks like a {settings.boundary} id: {extent}.")
    if advice.settings:
        yield Line(
            "These lines are guesses from names. Check them, then add them to leakline.toml:", BOLD
        )
        yield Line()
        for table, keys in groupby(sorted(advice.settings), lambda key: key.partition(".")[0]):
            yield Line(f"{INDENT}[{table}]")
            for key in keys:
                names = json.dumps(advice.settings[key], ensure_ascii=False)
                yield Line(f"{INDENT}{key.partition('.')[2]} = {names}")
            if table == "traces":
                yield Line(
                    f"{INDENT}# List what is no user's content under ignored_keys instead.", DIM
                )
            yield Line()
    if advice.instrumentation:
        yield Line("In the application:", BOLD)
        for convention, change in advice.instrumentation:
            yield from prose(f"{convention}: {change}")
        yield Line()


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))


def _row(label: str, text: str, style: str = "") -> Line:
    return Line(f"{label:<{_LABEL_WIDTH}}{text}", style)
