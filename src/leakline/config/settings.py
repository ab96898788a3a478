"""Every setting, as one frozen record that can be sent to a worker.

The manual's table of settings is generated from the fields and their docstrings.
"""

import re
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

Boundary: TypeAlias = Literal["user", "tenant", "session"]
Engine: TypeAlias = Literal["local", "spark"]
Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Port: TypeAlias = Annotated[int, Meta(ge=0, le=65535)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every table of settings."""


class IdentitySources(Section, frozen=True, kw_only=True):
    """`[identity.sources]`: a file of two columns, or a query, that adds to each table."""

    aliases: str | None = None
    """A file or a query that adds to `identity.aliases`."""
    groups: str | None = None
    """The same for `identity.groups`."""
    access_groups: str | None = None
    """The same for `identity.access_groups`."""
    database: str | None = None
    """The SQLite file or PostgreSQL URL that the queries are run on."""


class IdentitySettings(Section, frozen=True, kw_only=True):
    """`[identity]`: who is who, and which sharing is intended. Lists add to the built-in names."""

    user_keys: tuple[str, ...] = ()
    """Span attributes that hold the user id. A dotted name also matches inside JSON."""
    tenant_keys: tuple[str, ...] = ()
    """The same for the tenant id."""
    session_keys: tuple[str, ...] = ()
    """The same for the session id."""
    conversation_keys: tuple[str, ...] = ()
    """The same for the conversation or thread id."""
    owner_keys: tuple[str, ...] = ()
    """Keys under which a document or tool record names its owner."""
    placeholders: tuple[str, ...] = ()
    """Ids that stand for nobody, besides `default`, `anonymous`, `unknown` and the like."""
    service_principals: tuple[str, ...] = ()
    """Jobs that act for many users. Chains start below them."""
    shared_scopes: tuple[str, ...] = ()
    """Scopes, owner labels and session ids that anyone may read, besides `public`."""
    aliases: dict[str, tuple[str, ...]] = {}
    """Other ids of the same principal, by the id that reports should use."""
    groups: dict[str, tuple[str, ...]] = {}
    """Principals who share on purpose, by group name. Fragments served to any of them add up."""
    staff: tuple[str, ...] = ()
    """Ids of those who may read others' data. `*` stands for any characters."""
    staff_roles: tuple[str, ...] = ()
    """Roles that make a request a staff member's."""
    reader_keys: tuple[str, ...] = ()
    """Keys under which a row or document lists who may read it."""
    recipient_keys: tuple[str, ...] = ()
    """Span attributes that name the chat, address or stream that is sent to."""
    access_groups: dict[str, tuple[str, ...]] = {}
    """The members of the groups and roles that access lists name. They share nothing else."""
    sources: IdentitySources = IdentitySources()


class TraceSettings(Section, frozen=True, kw_only=True):
    """`[traces]`: the application's own attributes for content. Lists add to the built-in names."""

    input_keys: tuple[str, ...] = ()
    """Attributes that hold a step's input: text, chat messages or a function's arguments."""
    output_keys: tuple[str, ...] = ()
    """Attributes that hold a step's answer or a tool's result."""
    document_keys: tuple[str, ...] = ()
    """Attributes that hold a list of retrieved documents."""
    ignored_keys: tuple[str, ...] = ()
    """Attributes whose long text is no user's content. `*` matches anything."""


class StoreSettings(Section, frozen=True, kw_only=True):
    """`[store]`: where the rows are."""

    table: str | None = None
    """The table, collection or graph to read, where the store has several."""
    query: str | None = None
    """SQL that selects the rows."""
    columns: dict[str, str] = {}
    """The store's own name for a field, as in `{principal_id = "customer"}`."""
    namespace: str | None = None
    """Where a namespace, collection or key names the owner, as in "memories/{principal}"."""
    owner_tag: str = "user:"
    """The prefix of the Letta agent tag that names the end user."""
    api_key: str | None = None
    """The key of a store's server."""
    timeout: Annotated[float, Meta(gt=0)] = 30.0
    """Seconds that one query, request or probe may take."""


class BackendSettings(Section, frozen=True, kw_only=True):
    """`[backend]`: how trace backends are read."""

    headers: dict[str, str] = {}
    """Sent with every request, as a gateway or Tempo's `X-Scope-OrgID` may need."""
    overlap: Annotated[float, Meta(ge=0, le=604_800)] = 600.0
    """Seconds before the end of the last reading at which the next starts, to get late spans."""
    poll_interval: Annotated[float, Meta(gt=0, le=86_400)] = 60.0
    """Seconds between the end of one reading of `--poll` and the next."""
    timeout: Annotated[float, Meta(gt=0)] = 120.0
    """Seconds that one request may take, and the longest `Retry-After` that is waited out."""


class ProbeSettings(Section, frozen=True, kw_only=True):
    """`[probe]`: how hard a retrieval path may be asked."""

    max_probes: Annotated[int, Meta(ge=1)] = 5000
    """The most probes in one run. A row usually takes two."""
    rate: Annotated[float, Meta(gt=0)] = 50.0
    """Probes per second, at most."""


class StateSettings(Section, frozen=True, kw_only=True):
    """`[state]`: what is kept between runs."""

    dir: str | None = None
    """The directory that keeps owners, findings and rulings between runs."""
    retention_days: Annotated[float, Meta(gt=0)] = 30.0
    """How long to remember whose each text, row and session was."""
    trace_days: Annotated[float, Meta(gt=0)] = 7.0
    """How long to keep span trees and reads, at most `retention_days`."""
    max_facts: Annotated[int, Meta(ge=1)] | None = None
    """The most spans, reads and observed writes to keep. A store's rows do not count."""
    max_megabytes: Annotated[float, Meta(gt=0)] | None = None
    """The most disk that facts and indexes may take."""
    trace_timeout: Annotated[float, Meta(ge=0)] = 30.0
    """Seconds without a new span before a live trace is judged without its root."""
    key: str | None = None
    """The secret that encrypts the state, by default a file in it. Use a long random one: it is
    not stretched."""


class AlertSettings(Section, frozen=True, kw_only=True):
    """`[alerts]`: who is told of a finding."""

    webhook: str | None = None
    """The URL that alerts are posted to."""
    secret: str | None = None
    """The secret that alerts are signed with."""
    shape: Literal["json", "slack"] = "json"
    """The form of an alert."""
    cooldown: Annotated[float, Meta(ge=0)] = 3600.0
    """Seconds before an incident that goes on alerts again."""
    page_url: str | None = None
    """Where people reach the page, for links. By default, where `serve` listens."""


class ReportSettings(Section, frozen=True, kw_only=True):
    """`[report]`: how results are shown."""

    trace_url: str | None = None
    """The address of a trace in the user's own backend, with `{trace_id}` and maybe `{span_id}`."""

    def __post_init__(self) -> None:
        # It is written into a file that gets shared, so it may hold no password.
        if self.trace_url and not re.match(r"https?://[^/@{]+/.*\{trace_id\}", self.trace_url):
            raise ValueError(
                "report.trace_url must be an http or https address without a user or password, "
                "such as https://jaeger.example.com/trace/{trace_id}"
            )


class ServerSettings(Section, frozen=True, kw_only=True):
    """`[server]`: the OTLP receiver."""

    host: str = "127.0.0.1"
    """The address to listen on. Beyond loopback, a token is needed."""
    port: Port = 4318
    """The port for OTLP over HTTP, the page and the API. 0 takes a free one."""
    grpc_port: Port | None = None
    """A port for OTLP over gRPC, usually 4317. Needs the `grpc` extra."""
    token: str | None = None
    """The token that allows everything. At least 16 characters."""
    send_token: str | None = None
    """A second token, which may send spans and do nothing else."""
    url: str | None = None
    """Where a sensor sends what it sees, instead of judging it. `serve` ignores it."""
    store_interval: Annotated[float, Meta(gt=0, le=86_400)] = 300.0
    """Seconds between the end of one reading of `--store` and the next."""


class Settings(Section, frozen=True, kw_only=True):
    boundary: Boundary = "user"
    """Who must be kept apart."""
    strict: bool = False
    """Count every change of session or conversation id in a chain."""
    content: bool = True
    """Compare texts as well as ids."""
    similarity_threshold: Share = 0.75
    """How alike a near copy must be, from 0 to 1."""
    clock_tolerance: Annotated[float, Meta(ge=0, le=86_400)] = 5.0
    """Seconds by which two clocks may differ. Within it, the order of events proves nothing."""
    semantic: bool = False
    """Also use a local embedding model to find reworded text. Needs the `semantic` extra."""
    semantic_model: str = "Xenova/all-MiniLM-L6-v2"
    """A model hub name or a folder. The flag implies `--semantic`."""
    rules: tuple[str, ...] = ()
    """Further ATR rule files or folders."""
    deletion_grace: Annotated[float, Meta(ge=0, le=365 * 86_400)] = 0.0
    """Seconds after a deletion in which the item may still be served."""
    min_coverage: Share = 0.0
    """Exit 3 if a smaller share was judged at all."""
    min_complete: Share = 0.0
    """Exit 3 if a smaller share was judged in full."""
    since: str | None = None
    """How far back to read a backend: an age such as "7d", or a time."""
    until: str | None = None
    """Where to stop reading a backend."""
    workers: Annotated[int, Meta(ge=1, le=64)] | None = None
    """Processes that share a run. By default one, or for a large input one for each core."""
    engine: Engine = "local"
    """Where the work is done."""
    master: str | None = None
    """Spark's master URL. The flag implies `--engine spark`."""
    suppress: dict[str, str] = {}
    """Accepted findings: the reason, by finding id."""
    identity: IdentitySettings = IdentitySettings()
    traces: TraceSettings = TraceSettings()
    store: StoreSettings = StoreSettings()
    backend: BackendSettings = BackendSettings()
    probe: ProbeSettings = ProbeSettings()
    state: StateSettings = StateSettings()
    alerts: AlertSettings = AlertSettings()
    report: ReportSettings = ReportSettings()
    server: ServerSettings = ServerSettings()
