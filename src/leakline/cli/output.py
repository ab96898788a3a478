"""Where results go: standard output, or a private file that appears whole or not at all."""

import errno
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from leakline.cli.failures import discard_stdout
from leakline.model.errors import LeaklineError
from leakline.sources.stores.options import without_options

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")


def is_stdout(output: str | None) -> bool:
    return output in (None, "-", "/dev/stdout")


def check_output(output: str | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before the work is done, an output that cannot be written or is being read."""
    if output is None or is_stdout(output):
        return
    path = Path(os.path.realpath(output))
    if path.is_dir():
        raise LeaklineError(f"{output}: is a folder; --output needs a file name")
    if _is_stream(output):
        return
    if not path.parent.is_dir():
        raise LeaklineError(f"{output}: there is no folder {path.parent}")
    if path.exists() and any(
        _is_part_of(path, without_options(str(name))) for name in inputs if name
    ):
        raise LeaklineError(f"{output}: --output would overwrite an input; choose another place")


@contextmanager
def opened(output: str | None) -> Iterator[TextIO]:
    """A reader that stops early, as `head` does, is no error and changes no exit code."""
    try:
        with suppress(BrokenPipeError), _destination(output) as out:
            yield out
    except OSError as error:
        name = "standard output" if is_stdout(output) else output
        raise LeaklineError(f"{name}: cannot write: {error.strerror}") from None


def _is_stream(output: str) -> bool:
    """A device, pipe or open descriptor must be written to, not replaced."""
    path = Path(output)
    return bool(_DESCRIPTOR.fullmatch(output)) or (path.exists() and not path.is_file())


def _is_part_of(path: Path, name: str) -> bool:
    """Whether `path` is the input `name`, or lies in it."""
    name = "/dev/stdin" if name == "-" else name.removeprefix("sqlite:///")
    try:
        return any(part.samefile(name) for part in (path, *path.parents))
    except (OSError, ValueError):  # a URL, or an input that its reader will report as missing
        return False


def _destination(output: str | None) -> AbstractContextManager[TextIO]:
    if output is None or is_stdout(output):
        return _stdout()
    if _is_stream(output):
        return _open_text(output, "a")
    return _replacing(Path(os.path.realpath(output)))


def _open_text(file: str | int, mode: Literal["a", "w"]) -> TextIO:
    return open(file, mode, encoding="utf-8", errors="backslashreplace", newline="")  # noqa: PTH123


@contextmanager
def _stdout() -> Iterator[TextIO]:
    if sys.stdout is None:  # as under `>&-`
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError:
        discard_stdout()
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    descriptor, name = tempfile.mkstemp(prefix=".leakline-", dir=path.parent)  # mode 0600
    try:
        with _open_text(descriptor, "w") as out:
            yield out
            out.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
