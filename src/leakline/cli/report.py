"""`leakline report`."""

from typing import Annotated

import typer

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.outcome import exit_code, finish
from leakline.cli.output import check_output, opened
from leakline.cli.stored import open_state
from leakline.config.directory import Directory
from leakline.config.loading import settings_file
from leakline.report import writers
from leakline.report.breach import write_breach_csv
from leakline.report.phrases import counted


def report(
    context: typer.Context,
    principal: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Only what this principal lost or was shown."),
    ] = None,
    format: Annotated[
        writers.Format | None,
        typer.Option(help="How to write the report. By default text, or CSV for --principal."),
    ] = None,
    output: options.Output = None,
    notes: options.Notes = False,
    min_complete: options.MinComplete = None,
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Show the findings that a state directory holds."""
    from leakline.alerts.decisions import in_force
    from leakline.pipeline.losses import with_losses
    from leakline.storage.findings import stored_report

    settings = options.settings_from(context)
    check_output(output, [settings.state.dir, settings_file(config)])
    with open_state(settings) as database:
        stored = with_losses(database, stored_report(database, in_force(database, settings)))
    if principal is not None:
        principal = Directory(settings).principal(principal) or principal
        stored = stored.about(principal)
    if principal is None or format:
        finish(stored, format or "text", output, notes=notes, settings=settings)
    with opened(output) as out:
        write_breach_csv(stored, principal, out)
    hint = "" if stored.findings else "; ids are case-sensitive"
    say(f"the state holds {counted(len(stored.findings), 'finding')} about {principal}{hint}")
    raise typer.Exit(exit_code(stored, min_complete=settings.min_complete))
