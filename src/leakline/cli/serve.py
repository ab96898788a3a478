"""`leakline serve`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from leakline.cli import options
from leakline.cli.failures import discard_stdout, exit_if_disabled, say
from leakline.model.findings import Finding
from leakline.report.phrases import printable


@click.command()
@click.option(
    "--host", metavar="ADDRESS", help="By default 127.0.0.1. Beyond loopback, a token is needed."
)
@click.option(
    "--port", type=int, metavar="N", help="For OTLP over HTTP and the page. By default 4318."
)
@click.option(
    "--grpc-port", type=int, metavar="N", help="Also receive OTLP over gRPC, usually on 4317."
)
@click.option(
    "--poll",
    multiple=True,
    metavar="URL",
    help="Also fetch new traces from this backend. Repeatable.",
)
@options.since
@options.identities
@options.rules
@options.strict
@options.comparing
@options.store
@options.store_layout
@options.state
@options.config
def serve(poll: tuple[str, ...], store: tuple[str, ...], **_: object) -> None:
    """Receive traces over OTLP, judge them as they come, and show the findings."""
    exit_if_disabled()
    settings = options.settings_from()
    from leakline.server.running import run_server

    with _logging_to_stderr():
        run_server(settings, store, _print_finding, poll)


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
        click.echo(printable(f"{finding.severity}  {finding.message}  {signals}  {finding.id}"))
    except OSError:  # the page and the alerts still have it
        discard_stdout()
