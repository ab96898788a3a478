"""The manual's tables of settings, commands and flags, as the code defines them."""

import ast
import inspect
from functools import cache, reduce
from itertools import pairwise

import msgspec

from leakline.cli.options import SETTING_OF
from leakline.config import schema, settings
from tests.cli.commands import commands


def settings_table():
    flag_of = {
        SETTING_OF[option.name]: f"`{_spelling(option)}`"
        for command in commands().values()
        for option in _options(command)
        if option.name in SETTING_OF
    }
    rows = []
    for name in schema.TYPES:
        *tables, field = name.split(".")
        section = reduce(getattr, tables, settings.Settings())
        meaning = _docstrings(type(section))[field]
        if choices := getattr(schema.shape(name), "values", ()):
            meaning += f" One of {_listed(choices)}."
        names = f"`{name}`"
        if name in flag_of:
            names += f", {flag_of[name]}"
        rows.append((names, _default(getattr(section, field)), meaning))
    return _table(("Setting and flag", "Default", "Meaning"), rows)


def commands_table():
    """Each command, with its flags that are not settings."""
    rows = []
    for name, command in _runnable().items():
        arguments = (
            (each.metavar or each.name.upper()).strip("[].") + "..." * (each.nargs == -1)
            for each in command.params
            if each.param_type_name == "argument"
        )
        flags = [
            _spelling(option)
            for option in _options(command)
            if option.name not in (*SETTING_OF, "config")
        ]
        usage = " ".join((name, *arguments))
        rows.append((f"`{usage}`", command.help.splitlines()[0], _listed(flags)))
    return _table(("Command", "What it does", "Flags"), rows)


def _runnable():
    return {
        name.removeprefix("leakline "): command
        for name, command in commands().items()
        if not hasattr(command, "commands")
    }


def _options(command):
    return [each for each in command.params if each.param_type_name == "option"]


def _spelling(option):
    """A switch that is on by default is shown as the flag that turns it off."""
    is_on = getattr(settings.Settings(), SETTING_OF.get(option.name, ""), None) is True
    return (option.secondary_opts if is_on else option.opts)[0]


@cache
def _docstrings(section):
    [definition] = ast.parse(inspect.getsource(section)).body
    return {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _default(value):
    if value in (None, (), {}):
        return ""
    return f"`{msgspec.json.encode(value).decode().removesuffix('.0')}`"


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(headings, rows):
    head, *body = (f"| {' | '.join(cells)} |".replace("|  |", "| |") for cells in (headings, *rows))
    return "\n".join((head, "|---" * len(headings) + "|", *body))
