"""`leakline erasure` and `leakline verify`."""

import json
import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer
from typer import Argument, Option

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


def erasure(
    context: typer.Context,
    principal: Annotated[str, Argument(metavar="PRINCIPAL", help="Who should be gone.")],
    store: Annotated[
        list[str] | None, Option("--store", metavar="STORE", help="A store to search. Repeatable.")
    ] = None,
    traces: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Traces from before or after the erasure. Repeatable."),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="When they were erased, as a time or an age: 2026-03-01, 7d."),
    ] = None,
    format: Annotated[
        Literal["text", "json"], Option(help="What to print: a summary, or the signed record.")
    ] = "text",
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Where to write the signed record."),
    ] = None,
    signing_key: Annotated[
        Path | None, Option(metavar="FILE", help="An Ed25519 private key in PEM form.")
    ] = None,
    boundary: options.Boundary = None,
    table: options.Table = None,
    query: options.Query = None,
    column: options.Column = None,
    namespace: options.Namespace = None,
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Check that a principal's data is gone, and write a signed record of the search.

    Exits 0 if nothing remains, 1 if something does, and 3 if it cannot tell.
    """
    from leakline.api.erasure import run_erasure
    from leakline.report import signatures

    exit_if_disabled()
    settings, stores, inputs = options.settings_from(context), store or [], traces or []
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
    raise typer.Exit(_EXIT_CODES[record.verdict])


def verify(
    record: Annotated[Path, Argument(metavar="RECORD", help="A record that erasure wrote.")],
    public_key: Annotated[
        str | None,
        Option(metavar="KEY", help="The signer's key, in hexadecimal or as a PEM file."),
    ] = None,
) -> None:
    """Check that an erasure record is unchanged, and who signed it.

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
    raise typer.Exit(code)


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
