"""The flags that commands share, and the settings that they stand for.

A command names the parameters that it uses itself. `settings_from` reads the rest.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, get_args

import click

from leakline.config import settings
from leakline.config.loading import load_settings
from leakline.model.errors import LeaklineError
from leakline.report import writers
from leakline.sources.stores.identities import with_identity_sources

_Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

SETTING_OF = {
    "boundary": "boundary",
    "column": "store.columns",
    "content": "content",
    "engine": "engine",
    "grpc_port": "server.grpc_port",
    "host": "server.host",
    "master": "master",
    "max_probes": "probe.max_probes",
    "min_complete": "min_complete",
    "min_coverage": "min_coverage",
    "namespace": "store.namespace",
    "port": "server.port",
    "probe_rate": "probe.rate",
    "query": "store.query",
    "rules": "rules",
    "semantic": "semantic",
    "semantic_model": "semantic_model",
    "service_principal": "identity.service_principals",
    "shared_scope": "identity.shared_scopes",
    "similarity_threshold": "similarity_threshold",
    "since": "since",
    "state": "state.dir",
    "strict": "strict",
    "table": "store.table",
    "until": "until",
}
"""The setting that a command's parameter overrides, by the parameter's name."""

inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
# A flag that stands for a setting has no default, so that the setting's other sources apply.
format = click.option(
    "--format",
    type=click.Choice(writers.FORMATS),
    default="text",
    show_default=True,
    help="How to write the report.",
)
output = click.option(
    "--output", metavar="FILE", help="Write to this file, which only you can read."
)
notes = click.option(
    "--notes", is_flag=True, help="Also show what is suspicious but has an innocent reading."
)
config = click.option(
    "--config", metavar="FILE", help="Read settings from here, not ./leakline.toml."
)
state = click.option(
    "--state", metavar="DIR", help="Where owners and findings are kept between runs."
)
min_coverage = click.option(
    "--min-coverage",
    type=float,
    metavar="SHARE",
    help="Exit 3 if less than this was judged (0 to 1).",
)
min_complete = click.option(
    "--min-complete",
    type=float,
    metavar="SHARE",
    help="Exit 3 if less than this was judged in full (0 to 1).",
)
boundary = click.option(
    "--boundary",
    type=click.Choice(get_args(settings.Boundary)),
    help="Who must be kept apart. By default, users.",
)
shared_scope = click.option(
    "--shared-scope",
    multiple=True,
    metavar="NAME",
    help="A scope, owner or session that anyone may read. Repeatable.",
)
service_principal = click.option(
    "--service-principal",
    multiple=True,
    metavar="ID",
    help="A job that acts for many users. Repeatable.",
)
rules = click.option(
    "--rules", multiple=True, metavar="PATH", help="An ATR rule file or folder. Repeatable."
)
strict = click.option(
    "--strict/--no-strict",
    default=None,
    help="Count every change of session id inside a delegation chain.",
)
content = click.option(
    "--content/--no-content",
    default=None,
    help="Follow whose text is whose, as well as ids. On by default.",
)
similarity_threshold = click.option(
    "--similarity-threshold",
    type=float,
    metavar="X",
    help="How alike a near copy must be (0 to 1).",
)
semantic = click.option(
    "--semantic/--no-semantic",
    default=None,
    help="Also find reworded text, with a local embedding model.",
)
semantic_model = click.option(
    "--semantic-model", metavar="MODEL", help="A model hub name or folder. Implies --semantic."
)
since = click.option(
    "--since", metavar="TIME", help="Read a backend from this age or time: 7d, 2026-03-01."
)
until = click.option("--until", metavar="TIME", help="Read a backend up to this age or time.")
engine = click.option(
    "--engine",
    type=click.Choice(get_args(settings.Engine)),
    help="Where the work is done. By default, on this machine.",
)
master = click.option("--master", metavar="URL", help="Spark's master. Implies --engine spark.")
store = click.option(
    "--store",
    multiple=True,
    metavar="STORE",
    help="A store that says whose each row is. Repeatable.",
)
table = click.option("--table", metavar="NAME", help="The store's table, collection or graph.")
query = click.option("--query", metavar="SQL", help="A query that selects the store's rows.")
column = click.option(
    "--column",
    multiple=True,
    metavar="FIELD=NAME",
    help="The store's own name for a field. Repeatable.",
)
namespace = click.option(
    "--namespace",
    metavar="PATTERN",
    help="Where a namespace or collection names the owner: a/{principal}.",
)
revision = click.option(
    "--revision", metavar="TOKEN", help="The revision that you saw. Refuse if it has changed since."
)


def _together(*flags: _Decorator) -> _Decorator:
    """One decorator for several flags, which the help lists in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


reporting = _together(format, output, notes, min_complete, min_coverage)
identities = _together(boundary, shared_scope, service_principal)
comparing = _together(content, similarity_threshold, semantic, semantic_model)
store_layout = _together(table, query, column, namespace)


def settings_from(**more: object) -> settings.Settings:
    """The settings under the running command's flags. `more` holds further overrides."""
    given = click.get_current_context().params
    flags = {name: value for name, value in given.items() if value not in (None, ())}
    if "column" in flags:
        flags["column"] = dict(map(_field_and_name, flags["column"]))
    if "semantic_model" in flags:
        flags.setdefault("semantic", True)
    if "master" in flags:
        flags.setdefault("engine", "spark")
    overrides = {SETTING_OF[name]: value for name, value in flags.items() if name in SETTING_OF}
    return with_identity_sources(load_settings(flags.get("config"), overrides | more))


def _field_and_name(pair: str) -> tuple[str, str]:
    field, _, name = map(str.strip, pair.partition("="))
    if not (field and name):
        raise LeaklineError(f"--column {pair}: expected FIELD=NAME, as in principal_id=customer")
    return field, name
