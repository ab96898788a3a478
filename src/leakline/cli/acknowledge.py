"""`leakline acknowledge`."""

from typing import Annotated

import typer

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.stored import open_state
from leakline.report.phrases import gap_sentence


def acknowledge(
    context: typer.Context,
    gap: Annotated[str, typer.Argument(metavar="GAP", help="The id that the report gives it.")],
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Accept that some traffic was lost, so that a state can be clean again."""
    from leakline.pipeline.data_loss import LossLog

    with open_state(options.settings_from(context)) as database:
        say(f"acknowledged: {gap_sentence(LossLog(database).acknowledge(gap))}")
