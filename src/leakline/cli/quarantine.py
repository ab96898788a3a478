"""`leakline quarantine`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

import click

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.output import opened
from leakline.cli.stored import open_state
from leakline.report.json import encoded
from leakline.report.phrases import counted, printable

if TYPE_CHECKING:
    from leakline.alerts.quarantine import Forensics, PreservedSpan, Quarantine

_session = click.argument("session")
_format = click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="How to write it.",
)

_DEEPEST_INDENT = 20


@click.group("quarantine")
def quarantine_group() -> None:
    """Sessions that had an exposure, and their preserved traces. Nothing is blocked."""


@quarantine_group.command("list")
@_format
@options.state
@options.config
def list_quarantines(format: Literal["text", "json"], **_: object) -> None:
    """Show every quarantine, newest first."""
    from leakline.alerts.stored_view import StoredView

    settings = options.settings_from()
    with open_state(settings) as database:
        listed = StoredView(database, settings).quarantines()
    still_open = sum(each.released is None for each in listed)
    summary = (
        f"{counted(still_open, 'session')} in quarantine, {len(listed) - still_open:,} released."
    )
    _show(format, listed, [*map(_line, listed), summary])


@quarantine_group.command()
@_session
@_format
@options.state
@options.config
def show(session: str, format: Literal["text", "json"], **_: object) -> None:
    """Show a session's span graphs, and the items and tools that the drifted spans touched.

    SESSION: As `quarantine list` shows it.
    """
    from leakline.alerts import quarantine

    with open_state(options.settings_from()) as database:
        forensics = quarantine.forensics(database, session)
    _show(format, forensics, _described(forensics))


@quarantine_group.command()
@click.argument("session")
@click.option("--incident", is_flag=True, help="Release every session of an incident.")
@click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
@options.revision
@options.state
@options.config
def release(session: str, incident: bool, reason: str, revision: str | None, **_: object) -> None:
    """Release a session, or all those of an incident, until there is a new exposure.

    SESSION: A session, or with --incident an incident's id.
    """
    from leakline.alerts.triage import Triage

    settings = options.settings_from()
    with open_state(settings) as database:
        triage = Triage(database, settings)
        if not incident:
            triage.release(session, reason, revision)
            say(f"session {session} is released")
            return
        outcome = triage.release_incident(session, reason, revision)
    say(f"released {counted(outcome.released, 'session')}")
    if outcome.held:
        say(f"other incidents keep {counted(outcome.held, 'session')} in quarantine")


def _show(format: str, value: object, lines: Iterable[str]) -> None:
    with opened(None) as out:
        if format == "json":
            print(encoded(value, indent=2), file=out)
        else:
            out.writelines(f"{printable(line)}\n" for line in lines)


def _line(each: "Quarantine") -> str:
    status = (
        f"released {_moment(each.released)}" if each.released else f"since {_moment(each.since)}"
    )
    findings = counted(len(each.finding_ids), "finding")
    return f"{each.session}  {status}  {findings}  {', '.join(each.principals)}"


def _moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _described(forensics: "Forensics") -> Iterator[str]:
    yield _line(forensics.quarantine)
    for label, names in (
        ("findings", forensics.quarantine.finding_ids),
        ("items", forensics.items),
        ("tools", forensics.tools),
    ):
        yield f"  {label:<8}  {', '.join(names) or 'none'}"
    if forensics.quarantine.release_reason:
        yield f"  released  {forensics.quarantine.release_reason}"
    for earlier in forensics.quarantine.releases:
        if earlier.time != forensics.quarantine.released:
            yield f"  earlier   released {_moment(earlier.time)}  {earlier.reason}"
    for trace_id, spans in forensics.traces.items():
        yield ""
        yield f"trace {trace_id}" + (
            "  (! marks the drifted spans)" if spans else "  (no spans kept)"
        )
        for depth, span in _nested(spans):
            stated = (f"{kind}={value}" for kind, value in span.identity.items())
            indent = "  " * min(depth, _DEEPEST_INDENT)
            mark = "!" if span.drifted else " "
            yield f"{mark} {indent}{'  '.join([span.name, span.span_id, *stated])}"


def _nested(spans: Sequence["PreservedSpan"]) -> Iterator[tuple[int, "PreservedSpan"]]:
    """Each parent before its children. Spans whose parents form a loop come last."""
    known = {span.span_id for span in spans}
    children = defaultdict[str | None, list["PreservedSpan"]](list)
    for span in spans:
        children[span.parent_id if span.parent_id in known else None].append(span)
    while children:
        top = children.pop(None if None in children else next(iter(children)))
        pending = [(0, span) for span in reversed(top)]
        while pending:
            depth, span = pending.pop()
            yield depth, span
            pending += ((depth + 1, child) for child in reversed(children.pop(span.span_id, [])))
