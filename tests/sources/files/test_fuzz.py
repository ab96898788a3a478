"""Seeded damage to JSON files and access lists."""

import json
import random

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from leakline.model.access import DENY, UNREADABLE, USER
from leakline.model.coverage import Gap
from leakline.sources.files.access_lists import access_list
from leakline.sources.files.json_scanner import scan
from tests.fuzzing import ROUNDS, with_an_odd_value, with_damaged_bytes, with_damaged_text
from tests.sources.files.test_json import LAYOUTS, ROWS

LISTS = [
    '["user:ana", "group:hr"]',
    '{ana,"ben b"}',
    "['ana' 'ben']",
    '[{"type": "group", "id": "hr", "access": "deny"}]',
    '{"read": {"user_ids": ["ana"], "group_ids": [7]}, "public": false}',
]
NAMES = st.from_regex(r"u-[a-z0-9@._é ]{0,8}[a-z]", fullmatch=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_json_gives_the_same_records_in_chunks_of_any_size(layout):
    def records(data, size):
        chunks = (data[at : at + size] for at in range(0, len(data), size))
        return [each for each in scan(chunks, "file", 1, {}) if not isinstance(each, Gap)]

    chance, clean = random.Random(layout), LAYOUTS[layout](ROWS).encode()
    for _ in range(ROUNDS):
        data = with_damaged_bytes(clean, chance)
        assert records(data, chance.randint(1, 40)) == records(data, len(clean) * 2), data


def test_a_damaged_line_costs_no_other_line(read):
    chance, lines = random.Random(0), [json.dumps(row).encode() for row in ROWS]
    for _ in range(ROUNDS):
        damaged = with_damaged_bytes(lines[1], chance)
        rows, _ = read(b"\n".join([lines[0], lines[0], damaged, lines[2], b""]))
        assert (rows[0], rows[-1]) == (ROWS[0], ROWS[2]), damaged


@given(st.lists(NAMES, min_size=1), st.sampled_from([list, json.dumps, repr, "; ".join]))
def test_any_names_are_read_back_from_an_access_list(names, spell):
    assert set(access_list({"allowed_users": spell(names)})) == {USER + name for name in names}


@given(st.text(max_size=8) | NAMES, st.sampled_from(["user", "group", "everyone", None]))
@example("*", None)
@example("everyone", "user")
def test_a_denial_never_admits_anyone(name, kind):
    for denial in ([{"id": name, "type": kind, "access": "deny"}], {"denied_users": [name]}):
        entries = access_list({"acl": denial})
        assert all(entry == UNREADABLE or entry.startswith(DENY) for entry in entries)


@pytest.mark.parametrize("text", LISTS)
def test_a_damaged_access_list_gives_entries_that_can_be_stored(text):
    chance = random.Random(text)
    for _ in range(ROUNDS):
        for damage in (with_damaged_text, with_an_odd_value):
            damaged = str(damage(text, chance)).encode(errors="replace").decode()
            entries = access_list({"acl": damaged}) or ()
            assert all(entry in ("*", UNREADABLE) or ":" in entry for entry in entries)
            msgspec.json.encode(entries)  # fails on a lone surrogate
