"""`leakline report`."""

import click
from click.exceptions import Exit

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.outcome import exit_code, finish
from leakline.cli.output import check_output, opened
from leakline.cli.stored import open_state
from leakline.config.directory import Directory
from leakline.config.loading import settings_file
from leakline.model.errors import LeaklineError
from leakline.report import writers
from leakline.report.breach import leaked, write_breach_csv, write_notice_csv
from leakline.report.phrases import counted


@click.command()
@click.option("--principal", metavar="ID", help="Only what this principal lost or was shown.")
@click.option("--incident", metavar="ID", help="List everyone whom an incident affected, as CSV.")
@click.option(
    "--format",
    type=click.Choice(writers.FORMATS),
    help="How to write the report. By default text, or CSV for --principal.",
)
@options.output
@options.notes
@options.min_complete
@options.state
@options.config
def report(
    principal: str | None,
    incident: str | None,
    format: writers.Format | None,
    output: str | None,
    notes: bool,
    config: str | None,
    **_: object,
) -> None:
    """Show the findings that a state directory holds."""
    from leakline.alerts.stored_view import StoredView
    from leakline.alerts.triage import find_incident
    from leakline.pipeline.bookmarks import unfetched
    from leakline.pipeline.data_loss import with_losses
    from leakline.storage.log import unjudged

    settings = options.settings_from()
    if incident is not None and (format or principal is not None):
        raise LeaklineError(
            "--incident writes CSV for everyone; leave out --format and --principal"
        )
    check_output(output, [settings.state.dir, settings_file(config)])
    with open_state(settings) as database:
        pending = [*unjudged(database), *unfetched(database)]
        stored = with_losses(database, StoredView(database, settings).report(), pending)
    if incident is not None:
        chosen = find_incident(stored, incident)
        with opened(output) as out:
            write_notice_csv(stored, chosen, out)
        raise Exit(exit_code(stored, min_complete=settings.min_complete))
    if principal is not None:
        principal = Directory(settings).principal(principal) or principal
        stored = stored.about(principal)
    if principal is None or format:
        finish(stored, format or "text", output, notes=notes, settings=settings)
    with opened(output) as out:
        write_breach_csv(stored, principal, out)
    count = len(leaked(stored))
    hint = "" if count else "; ids are case-sensitive"
    say(f"the state holds {counted(count, 'finding')} about {principal}{hint}")
    raise Exit(exit_code(stored, min_complete=settings.min_complete))
