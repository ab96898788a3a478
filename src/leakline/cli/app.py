"""The `leakline` command. Command modules import the engine only when they run."""

from typing import Annotated

import typer

from leakline.cli import quarantine, rules
from leakline.cli.acknowledge import acknowledge
from leakline.cli.audit import audit
from leakline.cli.decide import decide
from leakline.cli.demo import demo
from leakline.cli.erasure import erasure, verify
from leakline.cli.failures import GuardedGroup
from leakline.cli.forget import forget
from leakline.cli.inspect import inspect
from leakline.cli.report import report
from leakline.cli.rotate_key import rotate_key
from leakline.cli.scan import scan
from leakline.cli.serve import serve
from leakline.version import __version__

app = typer.Typer(
    cls=GuardedGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 clean, 1 findings, 2 usage or input error, 3 too little was checked.",
)
app.command()(demo)
app.command()(inspect)
app.command()(scan)
app.command()(audit)
app.command()(serve)
app.command()(report)
app.command()(decide)
app.command()(acknowledge)
app.command()(erasure)
app.command()(verify)
app.command()(forget)
app.command("rotate-key")(rotate_key)
app.add_typer(quarantine.app, name="quarantine")
app.add_typer(rules.app, name="rules")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"leakline {__version__}")
        raise typer.Exit


@app.callback()
def _leakline(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Tells you when one user's data reached another in a multi-user LLM agent."""
