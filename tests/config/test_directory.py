"""Who may read what: staff, groups and access lists."""

from itertools import permutations

import pytest

from leakline.config.directory import Directory
from leakline.config.settings import IdentitySettings, Settings
from leakline.model.facts import Holding

DIRECTORY = Directory(
    Settings(
        identity=IdentitySettings(
            staff=("staff_*", "k.m"),
            staff_roles=("support",),
            aliases={"ben": ("ben@acme.test",)},
            groups={"home": ("ana", "eve")},
            access_groups={"finance": ("ana", "ben@acme.test"), "support": ("sam",)},
        )
    )
)


def test_staff_read_others_but_keep_their_own():
    assert not DIRECTORY.apart("ana", "staff_kim")
    assert not DIRECTORY.apart("ana", "sam")
    assert not DIRECTORY.apart("ana", "cat", ("role:support",))
    assert DIRECTORY.apart("staff_kim", "ana")
    assert DIRECTORY.apart("ana", "kim")
    assert DIRECTORY.apart("ana", "no_staff_kim")


def test_an_access_group_shares_nothing_by_itself():
    assert DIRECTORY.apart("ana", "ben")


@pytest.mark.parametrize(
    ("readers", "user", "roles", "expected"),
    [
        (("user:ben@acme.test",), "ben", (), "yes"),
        (("user:finance",), "ben", (), "no"),
        (("group:ben", "group:finance"), "cat", ("group:sales",), "no"),
        (("name:finance",), "ben", (), "yes"),
        (("group:finance",), "cat", (), "no"),
        (("group:legal",), "cat", (), "unknown"),
        (("group:legal",), "cat", ("role:legal",), "yes"),
        (("role:legal",), "cat", ("role:sales",), "no"),
        (("tenant:acme",), "cat", ("tenant:acme",), "yes"),
        (("tenant:acme",), "cat", ("tenant:birch",), "no"),
        (("!user:cat", "*"), "cat", (), "no"),
        (("?",), "cat", (), "no"),
    ],
)
def test_what_a_list_says(readers, user, roles, expected):
    assert DIRECTORY.admits(readers, user, roles) == expected


@pytest.mark.parametrize(("ours", "theirs"), [*permutations(["\u00e9quipe", "e\u0301quipe"])])
def test_a_group_is_one_however_unicode_spells_it(ours, theirs):
    identity = IdentitySettings(access_groups={ours: ("ana",)})
    directory, readers = Directory(Settings(identity=identity)), (f"group:{theirs}",)
    assert directory.admits(readers, "ana") == "yes"
    assert directory.admits(readers, "ben") == "no"
    assert directory.admits(readers, "ben", (f"role:{ours}",)) == "yes"
    assert directory.admits((f"!group:{theirs}", "*"), "ana") == "no"
    assert directory.members(theirs) == ("ana",)
    staffed = Directory(Settings(identity=IdentitySettings(staff_roles=(ours,))))
    assert staffed.is_staff("ben", (f"role:{theirs}",))


def test_a_list_decides_in_place_of_a_sharing_group():
    assert DIRECTORY.may_read(Holding("db", "ana", "row"), "eve")
    listed = Holding("db", "ana", "row", readers=("user:ben",))
    assert [DIRECTORY.may_read(listed, name) for name in ("ana", "ben", "eve")] == [1, 1, 0]
