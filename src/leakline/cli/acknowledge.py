"""`leakline acknowledge`."""

import click

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.stored import open_state
from leakline.report.phrases import gap_sentence


@click.command()
@click.argument("gap")
@options.state
@options.config
def acknowledge(gap: str, **_: object) -> None:
    """Accept that some traffic was lost, so that a state can be clean again.

    GAP: The id that the report gives it.
    """
    from leakline.pipeline.data_loss import LossLog

    with open_state(options.settings_from()) as database:
        say(f"acknowledged: {gap_sentence(LossLog(database).acknowledge(gap))}")
