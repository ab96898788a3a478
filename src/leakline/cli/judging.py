"""What `scan` and `audit` do around the engine."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import NoReturn

import click

from leakline.cli.failures import say
from leakline.cli.options import settings_from
from leakline.cli.outcome import finish
from leakline.cli.output import check_output
from leakline.cli.progress import progress_bar
from leakline.config.loading import settings_file
from leakline.config.settings import Settings
from leakline.model.report import Report


def judge_and_finish(
    inputs: Sequence[str | None],
    run: Callable[[Settings, Callable[[int], None] | None], Report],
) -> NoReturn:
    """Call `run` with the settings and a progress callback. It reads `inputs`."""
    from leakline.api.calls import switched_off

    flags = click.get_current_context().params
    format, output = flags["format"], flags["output"]
    check_output(output, [*inputs, settings_file(flags["config"])])
    # Before the settings are read, so that the switch works even where they are broken.
    if off := switched_off():
        say(off.coverage.gaps[0].message)
        finish(off, format, output)

    settings = settings_from()
    check_output(output, [*settings.rules, settings.state.dir])
    # A probed function is the user's code, and what it prints must stay out of the report.
    with progress_bar() as progress, redirect_stdout(sys.stderr), _collecting_rarely():
        report = run(settings, progress)
    finish(report, format, output, notes=flags["notes"], settings=settings)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """A run makes hardly any cycles, and a search for them visits every fact that it holds."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
