"""`leakline inspect`."""

import click
from click.exceptions import Exit

from leakline.cli import options
from leakline.cli.failures import ExitCode, exit_if_disabled, say
from leakline.cli.output import opened
from leakline.report.phrases import gap_sentence


@click.command()
@options.inputs
@options.since
@options.until
@options.boundary
@options.config
def inspect(inputs: tuple[str, ...], **_: object) -> None:
    """Show how your traces are read, and what would close each gap. Prints no content.

    INPUT: Trace files, folders or backend URLs, or - for stdin.
    """
    from leakline.api.sources import TraceInputs
    from leakline.inspection.sampling import sample_of
    from leakline.inspection.text import inspection_lines
    from leakline.report.text import write_lines

    exit_if_disabled()
    settings = options.settings_from()
    sample = sample_of(TraceInputs(inputs, settings).streams())
    if sample.spans:
        with opened(None) as out:
            write_lines(inspection_lines(sample, settings), out)
    else:
        for gap in sample.gaps:
            say(f"{gap_sentence(gap)}; {gap.remedy}")
        say("the input holds no spans")
    if any(gap.error for gap in sample.gaps):
        raise Exit(ExitCode.ERROR)
    raise Exit(ExitCode.CLEAN if sample.spans else ExitCode.UNCHECKED)
