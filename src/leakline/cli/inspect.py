"""`leakline inspect`."""

import typer

from leakline.cli import options
from leakline.cli.failures import ExitCode, exit_if_disabled, say
from leakline.cli.output import opened
from leakline.report.phrases import gap_sentence


def inspect(
    context: typer.Context,
    inputs: options.Inputs,
    since: options.Since = None,
    until: options.Until = None,
    boundary: options.Boundary = None,
    config: options.Config = None,
) -> None:
    """Show how your traces are read, and what would close each gap. Prints no content."""
    from leakline.api.sources import TraceInputs
    from leakline.inspection.sampling import sample_of
    from leakline.inspection.text import inspection_lines
    from leakline.report.text import write_lines

    exit_if_disabled()
    settings = options.settings_from(context)
    sample = sample_of(TraceInputs(inputs, settings).streams())
    if sample.spans:
        with opened(None) as out:
            write_lines(inspection_lines(sample, settings), out)
    else:
        for gap in sample.gaps:
            say(f"{gap_sentence(gap)}; {gap.remedy}")
        say("the input holds no spans")
    if any(gap.error for gap in sample.gaps):
        raise typer.Exit(ExitCode.ERROR)
    raise typer.Exit(ExitCode.CLEAN if sample.spans else ExitCode.UNCHECKED)
