"""A program in any language as a retrieval path. It is run once for each probe, with no shell."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.generic.templates import PLACEHOLDER, filled, placeholders, results_in

PREFIX = "exec:"
_ARGUMENT = re.compile(rf"(-{{0,2}}[\w.-]+=)?(?:{PLACEHOLDER.pattern})")
"""A value is a whole argument, or follows "name=". Inside a longer one it might be run as code."""


def command_retrieval(target: str, settings: StoreSettings) -> Retrieval:
    """The program gets the principal and the query as JSON on its input, and as placeholders."""
    program, *templates = _arguments(target.removeprefix(PREFIX))
    # Other arguments may be secrets, but a script's name tells one target from another.
    name = " ".join([Path(program).name, *filter(os.path.isfile, templates[:1])])

    def search(principal: str, query: str) -> list[Result]:
        values = {"principal": principal, "query": query}
        arguments = [filled(template, values) for template in templates]
        for template, argument in zip(templates, arguments, strict=True):
            if template == "--":
                break
            if argument.startswith("-") and not template.startswith("-"):
                raise LeaklineError(
                    f"{name} would take a value that begins with - for an option; put -- before"
                    " the placeholders, or read the values from standard input"
                )
        return results_in(_run([program, *arguments], json.dumps(values), settings.timeout))

    return Retrieval(name=name, search=search)


def _arguments(command: str) -> list[str]:
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise LeaklineError(f"the probe's command cannot be read: {str(error).lower()}") from None
    if not arguments or placeholders(arguments[0]):
        raise LeaklineError(f'expected a program after {PREFIX}, as in "exec:node search.js"')
    if not shutil.which(arguments[0]):
        raise LeaklineError(f"{arguments[0]}: no such program, or it is not executable")
    if any(placeholders(each) and not _ARGUMENT.fullmatch(each) for each in arguments):
        raise LeaklineError(
            "in the probe's command, {principal} and {query} must each be a whole argument, or"
            " follow name=; a script can read them from its arguments or its standard input"
        )
    return arguments


def _run(arguments: list[str], request: str, timeout: float) -> bytes:
    """Run the program once. Its standard error is dropped, since it may quote the query."""
    name = Path(arguments[0]).name
    try:
        process = subprocess.Popen(
            arguments,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise LeaklineError(f"{name} cannot be run: {error.strerror}") from None
    with process:
        try:
            output, _ = process.communicate(f"{request}\n".encode(), timeout)
        except subprocess.TimeoutExpired:
            raise LeaklineError(f"{name} gave no answer in {timeout:g} s") from None
        finally:
            if process.returncode is None:
                _kill(process)
    if process.returncode:
        raise LeaklineError(f"{name} exited with status {process.returncode}")
    return output


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process and, where the system allows, any children of a wrapper script."""
    with suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
