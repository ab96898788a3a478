"""How any command ends when something goes wrong: one message, and never a traceback."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Any

import click
from click.exceptions import Exit

from leakline.config.switch import disabled
from leakline.model.errors import LeaklineError
from leakline.report.phrases import printable

_PACKAGE = Path(__file__).parents[1]


class ExitCode(IntEnum):
    CLEAN = 0
    FINDINGS = 1
    ERROR = 2
    UNCHECKED = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class GuardedGroup(click.Group):
    """Left alone, Click and Python exit 1 on a failure, which here would mean "findings"."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _guarded():  # --help and --version are written from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _guarded():
            return super().invoke(ctx)


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except (Exit, click.Abort, click.ClickException):
        raise
    except KeyboardInterrupt:
        say("interrupted")
        raise Exit(ExitCode.INTERRUPTED) from None
    except BrokenPipeError:
        discard_stdout()
        raise Exit(ExitCode.CLOSED_PIPE) from None
    except Exception as error:
        say(*_explained(error).split("\n"))
        if isinstance(error, OSError) and error.errno == errno.ENOSPC and not error.filename:
            discard_stdout()
        raise Exit(ExitCode.ERROR) from None


def exit_if_disabled() -> None:
    """End the command as unchecked if the environment turns Leakline off."""
    if variable := disabled():
        say(f"Leakline is turned off by {variable}")
        raise Exit(ExitCode.UNCHECKED)


def say(*lines: str) -> None:
    """Tell the user on stderr. If that is closed too, the exit code still tells."""
    with suppress(OSError):
        click.echo("leakline: " + "\n  ".join(map(printable, lines)), err=True)


def discard_stdout() -> None:
    """After a failed write, keep Python from failing again when it flushes at exit."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _explained(error: Exception) -> str:
    match error:
        case LeaklineError():
            return str(error)
        case MemoryError():
            return "out of memory; give it fewer inputs at a time"
        case OSError(errno=int(number)) if number > 0:
            return ": ".join(str(part) for part in (error.filename, os.strerror(number)) if part)
    # The text of any other exception may quote content, so only its type and place are shown.
    frames = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    file, line = [frame for frame in frames if frame[0].is_relative_to(_PACKAGE)][-1]
    place = f"{file.relative_to(_PACKAGE)}:{line}"
    return f"unexpected {type(error).__name__} at {place}; this is a bug in Leakline"
