"""The generated tables are current. LEAKLINE_TEST_UPDATE=1 rewrites them."""

import os

import pytest

from tests.manual import tables
from tests.manual.pages import ROOT


@pytest.mark.parametrize(
    ("page", "table"),
    [
        ("configuration.md", tables.settings_table),
        ("commands.md", tables.commands_table),
    ],
)
def test_a_table_says_what_the_code_does(page, table):
    path = ROOT / "docs/reference" / page
    start, end = f"<!-- generated: {table.__name__} -->\n", "\n<!-- end -->"
    before, rest = path.read_text("utf-8").split(start)
    shown, after = rest.split(end, 1)
    if os.environ.get("LEAKLINE_TEST_UPDATE"):
        shown = table()
        path.write_text(before + start + shown + end + after, "utf-8")
    assert shown == table(), "the table is stale: run this test with LEAKLINE_TEST_UPDATE=1"
