"""`leakline erasure` and `leakline verify`."""

import json
import time
from pathlib import Path
from typing import Literal

import click
import msgspec
from click.exceptions import Exit

from leakline.cli import options
from leakline.cli.failures import ExitCode, exit_if_disabled, say
from leakline.cli.output import check_output, is_stdout, opened
from leakline.cli.progress import progress_bar
from leakline.config.loading import settings_file
from leakline.model.erasure import ErasureRecord
from leakline.model.errors import LeaklineError
from leakline.report.erasure import erasure_text, verdict_sentence
from leakline.report.phrases import printable

_EXIT_CODES = {"gone": ExitCode.CLEAN, "remains": ExitCode.FINDINGS, "unknown": ExitCode.UNCHECKED}


@click.command()
@click.argument("principal")
@click.option("--store", multiple=True, metavar="STORE", help="A store to search. Repeatable.")
@click.option(
    "--traces",
    multiple=True,
    metavar="INPUT",
    help="Traces from before or after the erasure. Repeatable.",
)
@click.option(
    "--since", metavar="TIME", help="When they were erased, as a time or an age: 2026-03-01, 7d."
)
@click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="What to print: a summary, or the signed record.",
)
@click.option("--output", "-o", metavar="FILE", help="Where to write the signed record.")
@click.option(
    "--signing-key", type=Path, metavar="FILE", help="An Ed25519 private key in PEM form."
)
@options.boundary
@options.store_layout
@options.state
@options.config
def erasure(
    principal: str,
    store: tuple[str, ...],
    traces: tuple[str, ...],
    since: str | None,
    format: Literal["text", "json"],
    output: str | None,
    signing_key: Path | None,
    config: str | None,
    **_: object,
) -> None:
    """Check that a principal's data is gone, and write a signed record of the search.

    PRINCIPAL: Who should be gone.

    Exits 0 if nothing remains, 1 if something does, and 3 if it cannot tell.
    """
    from leakline.api.erasure import run_erasure
    from leakline.report import signatures

    exit_if_disabled()
    settings, stores, inputs = options.settings_from(), [*store], [*traces]
    erased_at = None if since is None else _moment(since)
    key_path = signing_key or signatures.default_key_path()
    check_output(output, [*stores, *inputs, settings_file(config), settings.state.dir, key_path])
    key = signatures.signing_key(key_path, create=signing_key is None)
    with progress_bar() as progress:
        record = run_erasure(principal, stores, inputs, erased_at, settings, progress)

    document = json.dumps(signatures.signed(msgspec.to_builtins(record), key), indent=2) + "\n"
    if output is None and format == "text":
        output = f"erasure-{record.time:%Y%m%d-%H%M%S-%f}.json"
    with opened(None) as out:
        out.write(document if format == "json" or is_stdout(output) else erasure_text(record))
    if not is_stdout(output):
        with opened(output) as out:
            out.write(document)
        say(f"wrote {output}, signed by {signatures.public_half(key)}")
    raise Exit(_EXIT_CODES[record.verdict])


@click.command()
@click.argument("record", type=Path)
@click.option(
    "--public-key", metavar="KEY", help="The signer's key, in hexadecimal or as a PEM file."
)
def verify(record: Path, public_key: str | None) -> None:
    """Check that an erasure record is unchanged, and who signed it.

    RECORD: A record that erasure wrote.

    Exits 0 if the key signed it, 1 if not, and 3 if there is no key to compare with.
    """
    from leakline.report import signatures

    if public_key is None and (own := signatures.default_key_path()).is_file():
        public_key = str(own)
    expected = None if public_key is None else signatures.public_key(public_key)
    document = signatures.read_signed(record)
    signer = signatures.signer(document)
    if signer is None:
        code, message = ExitCode.FINDINGS, "Not valid: the record was changed after it was signed."
    elif expected is None:
        code = ExitCode.UNCHECKED
        message = f"Signed by {signer}, which could be anyone. Give --public-key to check that."
    elif signer != expected:
        code, message = ExitCode.FINDINGS, f"Not valid: signed by {signer}, not by {expected}."
    else:
        code, message = ExitCode.CLEAN, f"Valid, signed by {signer}. {_summary(record, document)}"
    with opened(None) as out:
        out.write(printable(message) + "\n")
    raise Exit(code)


def _moment(text: str) -> int:
    from leakline.sources.files.values import parse_moment

    try:
        moment = parse_moment(text, now := time.time_ns())
    except ValueError as error:
        raise LeaklineError(f"--since: {error}") from None
    if moment > now:
        raise LeaklineError("--since: that time is in the future")
    return moment


def _summary(path: Path, document: object) -> str:
    try:
        record = msgspec.convert(document, ErasureRecord)
    except msgspec.ValidationError as error:
        raise LeaklineError(f"{path}: signed, but not an erasure record: {error}") from None
    return f"As of {record.time:%Y-%m-%d %H:%M} UTC: {verdict_sentence(record)}"
