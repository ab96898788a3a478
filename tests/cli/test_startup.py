"""Help, and importing the package, load nothing but the command line's own libraries."""

import subprocess
import sys

import pytest

from leakline import __version__
from tests.cli.running import leakline

LIGHT = {"leakline", "click", "msgspec", "typing_extensions"}
LOADED_BY = """
import sys
before = set(sys.modules)
try:
    {statement}
finally:
    loaded = {{name.partition(".")[0] for name in sys.modules.keys() - before}}
    print(*loaded - sys.stdlib_module_names, file=sys.stderr)
"""


@pytest.mark.parametrize(
    "statement",
    ["import leakline", "from leakline.cli import main; main()"],
    ids=["import", "help"],
)
def test_no_heavy_library_is_loaded(statement):
    command = [sys.executable, "-c", LOADED_BY.format(statement=statement), "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"leakline"} <= set(loaded) <= LIGHT


def test_the_version():
    assert leakline("--version").stdout == f"leakline {__version__}\n"
