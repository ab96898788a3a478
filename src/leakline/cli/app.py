"""The `leakline` command. Only the command that runs is imported, and it imports the engine."""

from pkgutil import resolve_name

import click

from leakline.cli.failures import GuardedGroup
from leakline.version import __version__

_COMMANDS = {
    "demo": "demo:demo",
    "inspect": "inspect:inspect",
    "scan": "scan:scan",
    "audit": "audit:audit",
    "serve": "serve:serve",
    "report": "report:report",
    "decide": "decide:decide",
    "acknowledge": "acknowledge:acknowledge",
    "erasure": "erasure:erasure",
    "verify": "erasure:verify",
    "forget": "forget:forget",
    "rotate-key": "rotate_key:rotate_key",
    "quarantine": "quarantine:quarantine_group",
    "rules": "rules:rules_group",
}
"""In the order of the help, each command's module in this package and its name there."""


class _LazyGroup(GuardedGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # All of them for an unknown name, so that Click can suggest the nearest.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.add_command(resolve_name(f"leakline.cli.{_COMMANDS[name]}"))
        return super().get_command(ctx, cmd_name)


@click.group(
    "leakline",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 clean, 1 findings, 2 usage or input error, 3 too little was checked.",
)
@click.version_option(__version__, message="leakline %(version)s", help="Show the version.")
def app() -> None:
    """Tells you when one user's data reached another in a multi-user LLM agent."""
