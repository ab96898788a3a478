import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[4] / "examples/gallery/graphiti_empty_groups.py"


def test_the_misuse_is_caught_and_the_right_use_is_clean(capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")  # so that the script's value is undone
    runpy.run_path(str(SCRIPT))
    assert capsys.readouterr().out.splitlines() == [
        "misuse: leak",
        "  bob was served alice's memory",
        "right_use: clean",
    ]
