"""`leakline audit`."""

from functools import partial

import click

from leakline.cli import options
from leakline.cli.judging import judge_and_finish


@click.command()
@click.argument("store")
@click.argument("more", nargs=-1, metavar="[MORE]...")
@click.option("--reads", metavar="FILE", help="A log of what was served to whom.")
@click.option(
    "--probe", metavar="TARGET", help="Ask module:function, a URL, an .http file or exec:COMMAND."
)
@click.option("--max-probes", type=int, metavar="N", help="The most probes to send in one run.")
@click.option("--probe-rate", type=float, metavar="N", help="The most probes to send in a second.")
@click.option("--principal", metavar="ID", help="Only what this principal lost or was shown.")
@options.reporting
@options.identities
@options.comparing
@options.store_layout
@options.engine
@options.master
@options.state
@options.config
def audit(
    store: str,
    more: tuple[str, ...],
    reads: str | None,
    probe: str | None,
    principal: str | None,
    **_: object,
) -> None:
    """Find cross-user leaks in a memory store and its reads.

    STORE: A file, folder or URL. It is only read.

    MORE: More stores, to be judged together with it.
    """
    from leakline.api import run_audit

    stores = [store, *more]
    judge_and_finish([*stores, reads, probe], partial(run_audit, stores, reads, probe, principal))
