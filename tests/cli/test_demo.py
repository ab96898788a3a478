import json
import re
from pathlib import Path

import pytest

from tests.cli.running import leakline

pytestmark = pytest.mark.usefixtures("scratch")


def test_the_demo_shows_one_incident_for_each_bug_and_writes_the_page():
    result = leakline("demo")
    assert result.exit_code == 0
    assert "researcher ran as carol while serving alice" in result.stdout
    assert "jonas was served a rewording of gita's message" in result.stdout
    assert "ines was served hugo's answer" in result.stdout
    assert len(re.findall(r"^incident ", result.stdout, re.MULTILINE)) == 4
    assert "eli was served dana's memory" in result.stdout
    assert Path("leakline-demo.html").absolute().as_uri() in result.stdout

    page = Path("leakline-demo.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    findings = [view["finding"] for view, _ in data["findings"]]
    assert {(f["owner"], f["exposed_to"]) for f in findings} == {
        ("carol", "alice"),
        ("carol", "bob"),
        ("dana", "eli"),
        ("gita", "jonas"),
        ("gita", "kemal"),
        ("hugo", "ines"),
    }
    coverage = data["summary"]["coverage"]
    assert (coverage["traces"], coverage["items"]) == (9, 6)


def test_the_user_s_own_settings_neither_hide_nor_store_the_demo():
    expected = leakline("demo").stdout
    Path("leakline.toml").write_text('state.dir = "kept"\nidentity.shared_scopes = ["dana"]')
    assert leakline("demo", env={"LEAKLINE_BOUNDARY": "session"}).stdout == expected
    assert not Path("kept").exists()
