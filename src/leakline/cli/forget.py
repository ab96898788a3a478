"""`leakline forget`."""

import click

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.stored import open_state
from leakline.report.phrases import counted


@click.command()
@click.argument("principal")
@options.state
@options.config
def forget(principal: str, **_: object) -> None:
    """Erase a principal's facts and findings from a state, for good.

    PRINCIPAL: Whom to erase.
    """
    from leakline.pipeline import erasure

    settings = options.settings_from()
    with open_state(settings) as database:
        gone = erasure.forget(database, settings, principal)
    if gone.facts or gone.findings:
        amount = f"{counted(gone.facts, 'fact')} and {counted(gone.findings, 'finding')}"
        say(f"erased {principal}: {amount}")
    else:
        say(f"the state held no fact or finding about {principal}; ids are case-sensitive")
