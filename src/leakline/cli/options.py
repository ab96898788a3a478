"""The flags that commands share, and the settings that they stand for."""

from typing import Annotated, TypeAlias

import typer
from typer import Option

from leakline.config import settings
from leakline.config.loading import load_settings
from leakline.model.errors import LeaklineError
from leakline.report import writers
from leakline.sources.stores.identities import with_identity_sources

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

Inputs: TypeAlias = Annotated[
    list[str],
    typer.Argument(metavar="INPUT", help="Trace files, folders or backend URLs, or - for stdin."),
]
# A flag that stands for a setting defaults to None, so that the setting's other sources apply.
Format: TypeAlias = Annotated[writers.Format, Option(help="How to write the report.")]
Output: TypeAlias = Annotated[
    str | None, Option(metavar="FILE", help="Write to this file, which only you can read.")
]
Notes: TypeAlias = Annotated[
    bool, Option("--notes", help="Also show what is suspicious but has an innocent reading.")
]
Config: TypeAlias = Annotated[
    str | None, Option(metavar="FILE", help="Read settings from here, not ./leakline.toml.")
]
State: TypeAlias = Annotated[
    str | None, Option(metavar="DIR", help="Where owners and findings are kept between runs.")
]
MinCoverage: TypeAlias = Annotated[
    float | None, Option(metavar="SHARE", help="Exit 3 if less than this was judged (0 to 1).")
]
MinComplete: TypeAlias = Annotated[
    float | None,
    Option(metavar="SHARE", help="Exit 3 if less than this was judged in full (0 to 1)."),
]
Boundary: TypeAlias = Annotated[
    settings.Boundary | None, Option(help="Who must be kept apart. By default, users.")
]
SharedScope: TypeAlias = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A scope, owner or session that anyone may read. Repeatable."),
]
ServicePrincipal: TypeAlias = Annotated[
    list[str] | None, Option(metavar="ID", help="A job that acts for many users. Repeatable.")
]
Rules: TypeAlias = Annotated[
    list[str] | None, Option(metavar="PATH", help="An ATR rule file or folder. Repeatable.")
]
Strict: TypeAlias = Annotated[
    bool | None, Option(help="Count every change of session id inside a delegation chain.")
]
Content: TypeAlias = Annotated[
    bool | None, Option(help="Follow whose text is whose, as well as ids. On by default.")
]
SimilarityThreshold: TypeAlias = Annotated[
    float | None, Option(metavar="X", help="How alike a near copy must be (0 to 1).")
]
Semantic: TypeAlias = Annotated[
    bool | None, Option(help="Also find reworded text, with a local embedding model.")
]
SemanticModel: TypeAlias = Annotated[
    str | None, Option(metavar="MODEL", help="A model hub name or folder. Implies --semantic.")
]
Since: TypeAlias = Annotated[
    str | None, Option(metavar="TIME", help="Read a backend from this age or time: 7d, 2026-03-01.")
]
Until: TypeAlias = Annotated[
    str | None, Option(metavar="TIME", help="Read a backend up to this age or time.")
]
Engine: TypeAlias = Annotated[
    settings.Engine | None, Option(help="Where the work is done. By default, on this machine.")
]
Master: TypeAlias = Annotated[
    str | None, Option(metavar="URL", help="Spark's master. Implies --engine spark.")
]
Store: TypeAlias = Annotated[
    list[str] | None,
    Option("--store", metavar="STORE", help="A store that says whose each row is. Repeatable."),
]
Table: TypeAlias = Annotated[
    str | None, Option(metavar="NAME", help="The store's table, collection or graph.")
]
Query: TypeAlias = Annotated[
    str | None, Option(metavar="SQL", help="A query that selects the store's rows.")
]
Column: TypeAlias = Annotated[
    list[str] | None,
    Option(metavar="FIELD=NAME", help="The store's own name for a field. Repeatable."),
]
Namespace: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="PATTERN", help="Where a namespace or collection names the owner: a/{principal}."
    ),
]
Revision: TypeAlias = Annotated[
    str | None,
    Option(metavar="TOKEN", help="The revision that you saw. Refuse if it has changed since."),
]


def settings_from(context: typer.Context, **more: object) -> settings.Settings:
    """The settings under the running command's flags. `more` holds further overrides."""
    flags = {name: value for name, value in context.params.items() if value not in (None, (), [])}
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
