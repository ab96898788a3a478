"""The setting that "intended" offers must load, and must clear the findings."""

from pathlib import Path

import pytest

from tests.traffic import SURGERY, audit, read, row, scan, turn

pytestmark = pytest.mark.usefixtures("scratch")


def served(pairs):
    rows = [row(f"m{n}", owner, f"note {n}") for n, (owner, _) in enumerate(pairs)]
    rows += [row(f"own{n}", reader, f"own {n}") for n, (_, reader) in enumerate(pairs)]
    return rows, [read(f"r{n}", reader, item_id=f"m{n}") for n, (_, reader) in enumerate(pairs)]


@pytest.mark.parametrize(
    ("pairs", "key"),
    [
        ([("alice", "bob"), ("bob", "carol"), ("dave", "erin")], "[identity.groups]"),
        ([('a"\\\x7f\n😀', "山田")], "[identity.groups]"),
        ([(name, "support") for name in ("alice", "bob", "carol")], "staff"),
        ([("handbook", name) for name in ("alice", "bob", "carol")], "shared_scopes"),
    ],
)
def test_the_setting_declares_the_sharing(pairs, key):
    [incident] = audit(*served(pairs)).incidents
    assert key in incident.setting
    Path("leakline.toml").write_text(incident.setting, "utf-8")
    assert audit(*served(pairs), config="leakline.toml").findings == ()


def test_a_shared_session_is_declared_by_its_id():
    turns = [turn(name, SURGERY[:9], session="room-1") for name in ("alice", "bob")]
    [incident] = scan(*turns).incidents
    assert incident.setting == '[identity]\nshared_scopes = ["room-1"]\n'


def test_no_setting_is_offered_for_a_leak_among_everyone():
    [incident] = audit(*served([(f"u{n}", f"u{n + 1}") for n in range(30)])).incidents
    assert incident.setting == ""
