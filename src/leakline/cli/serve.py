"""`leakline serve`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from typer import Option

from leakline.cli import options
from leakline.cli.failures import discard_stdout, exit_if_disabled, say
from leakline.model.findings import Finding
from leakline.report.phrases import printable


def serve(
    context: typer.Context,
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="By default 127.0.0.1. Beyond loopback, a token is needed."),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", help="For OTLP over HTTP and the page. By default 4318.")
    ] = None,
    grpc_port: Annotated[
        int | None, Option(metavar="N", help="Also receive OTLP over gRPC, usually on 4317.")
    ] = None,
    poll: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Also fetch new traces from this backend. Repeatable."),
    ] = None,
    since: options.Since = None,
    boundary: options.Boundary = None,
    shared_scope: options.SharedScope = None,
    service_principal: options.ServicePrincipal = None,
    rules: options.Rules = None,
    strict: options.Strict = None,
    content: options.Content = None,
    similarity_threshold: options.SimilarityThreshold = None,
    semantic: options.Semantic = None,
    semantic_model: options.SemanticModel = None,
    store: options.Store = None,
    table: options.Table = None,
    query: options.Query = None,
    column: options.Column = None,
    namespace: options.Namespace = None,
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Receive traces over OTLP, judge them as they come, and show the findings."""
    exit_if_disabled()
    settings = options.settings_from(context)
    from leakline.server.running import run_server

    with _logging_to_stderr():
        run_server(settings, store or [], _print_finding, poll or [])


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    ours, handler = logging.getLogger("leakline"), _Say()
    ours.setLevel(logging.INFO)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        ours.setLevel(logging.NOTSET)


class _Say(logging.Handler):
    """Gives the first line of a message and never a traceback, which may quote content."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage().partition("\n")[0])


def _print_finding(finding: Finding) -> None:
    signals = ", ".join(finding.signals)
    try:
        typer.echo(printable(f"{finding.severity}  {finding.message}  {signals}  {finding.id}"))
    except OSError:  # the page and the alerts still have it
        discard_stdout()
