"""The page has words for every value that a finding can hold."""

import re
from typing import get_args

import pytest

from leakline.model.findings import Action, MatchKind, Slot
from leakline.report.html import assets


@pytest.mark.parametrize(
    ("table", "kind"), [("HOP_WORDS", Action), ("MATCH_KINDS", MatchKind), ("TEXT_ROLES", Slot)]
)
def test_every_value_has_words(table, kind):
    entries = re.search(rf"^const {table} = {{$(.*?)^}};", assets.script(), re.M | re.S)[1]
    assert set(get_args(kind)) <= set(re.findall(r"^  (\w+):", entries, re.M))
