import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[4] / "examples/gallery/letta_shared_archive.py"


@pytest.mark.letta
@pytest.mark.usefixtures("letta")
def test_the_misuse_is_caught_and_the_right_use_is_clean(capsys):
    runpy.run_path(str(SCRIPT))
    assert capsys.readouterr().out.splitlines() == [
        "misuse: leak",
        "  bob was served alice's memory",
        "right_use: clean",
    ]
