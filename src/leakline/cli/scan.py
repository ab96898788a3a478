"""`leakline scan`."""

from functools import partial

import click

from leakline.cli import options
from leakline.cli.judging import judge_and_finish


@click.command()
@options.inputs
@options.since
@options.until
@options.reporting
@options.identities
@options.rules
@options.strict
@options.comparing
@options.store
@options.store_layout
@options.engine
@options.master
@options.state
@options.config
def scan(inputs: tuple[str, ...], store: tuple[str, ...], **_: object) -> None:
    """Find cross-user leaks in agent traces.

    INPUT: Trace files, folders or backend URLs, or - for stdin.
    """
    from leakline.api import run_scan

    judge_and_finish([*inputs, *store], partial(run_scan, inputs, store))
