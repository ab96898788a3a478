"""`leakline decide`."""

from typing import Literal

import click

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.output import opened
from leakline.cli.stored import open_state
from leakline.model.incidents import Incident
from leakline.report.phrases import counted


@click.command()
@click.argument("finding")
@click.argument(
    "status",
    type=click.Choice(["confirmed", "false", "intended", "fixed", "open", "undo"]),
    metavar="STATUS",
)
@click.option("--incident", is_flag=True, help="Rule on every finding of an incident.")
@click.option("--reason", default="", metavar="TEXT", help="Why. Needed for false and intended.")
@options.revision
@options.state
@options.config
def decide(
    finding: str,
    status: Literal["confirmed", "false", "intended", "fixed", "open", "undo"],
    incident: bool,
    reason: str,
    revision: str | None,
    **_: object,
) -> None:
    """Mark a stored finding or incident confirmed, false, intended or fixed.

    FINDING: A finding's id, or with --incident an incident's.

    STATUS: confirmed, false, intended, fixed, open or undo. false and intended suppress it, and
    fixed does until it recurs. open clears the ruling; undo goes back to the one before.
    """
    from leakline.alerts.triage import Triage, find_incident

    settings = options.settings_from()
    with open_state(settings) as database:
        triage = Triage(database, settings)
        if status == "undo":
            (triage.undo_incident if incident else triage.undo)(finding, revision)
        else:
            rule = triage.decide_incident if incident else triage.decide
            rule(finding, None if status == "open" else status, reason, revision)
        if incident:
            _describe(find_incident(triage.view.report(), finding))
        elif status == "undo":
            say(f"the last ruling on finding {finding} is undone")
        elif status == "open" and finding in settings.suppress:
            say(f"finding {finding} has no decision now, but the settings still suppress it")
        else:
            say(f"finding {finding} is marked {status}")


def _describe(incident: Incident) -> None:
    counts = {
        "open finding": len(incident.findings),
        "suppressed finding": len(incident.suppressed),
    }
    extent = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    say(f"incident {incident.id} is {incident.status}, with {extent}")
    if incident.status == "intended" and incident.setting:
        say("new findings will reopen it; to declare this sharing, merge this into leakline.toml:")
        with opened(None) as out:
            out.write(incident.setting)
