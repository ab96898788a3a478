"""`leakline decide`."""

from typing import Annotated, Literal

import typer

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.stored import open_state


def decide(
    context: typer.Context,
    finding: Annotated[str, typer.Argument(metavar="FINDING", help="The finding's id.")],
    status: Annotated[
        Literal["confirmed", "false", "intended", "open"],
        typer.Argument(help="false and intended suppress it; open undoes a decision."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Needed to suppress.")] = "",
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Mark a stored finding confirmed, false or intended."""
    from leakline.alerts import decisions

    settings = options.settings_from(context)
    with open_state(settings) as database:
        decisions.decide(database, finding, None if status == "open" else status, reason)
    if status == "open" and finding in settings.suppress:
        say(f"finding {finding} has no decision now, but the settings still suppress it")
    else:
        say(f"finding {finding} is marked {status}")
