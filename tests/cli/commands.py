"""Every command of the command line, with the flags that it takes."""

import click

from leakline.cli.app import app


def commands(command=app, name="leakline"):
    """By full name, as in "leakline rules test"."""
    found, context = {name: command}, click.Context(command)
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, word), f"{name} {word}")
    return found


def flags(command):
    spellings = (name for each in command.params for name in (*each.opts, *each.secondary_opts))
    return [name for name in spellings if name.startswith("-")]
