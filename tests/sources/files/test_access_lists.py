"""Access lists as stores, connectors and spreadsheets spell them."""

import pytest

from leakline.model.access import UNREADABLE
from leakline.sources.files.access_lists import access_list, memberships

TWO = ("user:ana", "user:ben")


@pytest.mark.parametrize(
    "value",
    [
        ["ben", "ana", "ana"],
        '["ana", "ben"]',
        "['ana', 'ben']",
        "['ana' 'ben']",
        "[ana, ben]",
        "{ana,ben}",
        '{"ana",ben}',
        '{"ana","ben"}',
        " ana; ben ",
        "ana|ben",
        b"ana,ben",
        [{"id": "ana"}, {"email": "ben"}],
    ],
)
def test_one_list_in_many_spellings(value):
    assert access_list({"Allowed Users": value}) == TWO


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "x", "roles": ["admin"]}, None),
        ({"acl": None, "readers": "", "shared_with": float("nan")}, None),
        ({"acl": []}, ()),
        ({"acl": "private"}, ()),
        ({"acl": ["PUBLIC"]}, ("*",)),
        ({"allowed_groups": ["all"]}, ("group:all",)),
        ({"allowedUsers": [7001.0], "allowed_roles": "hr"}, ("role:hr", "user:7001")),
        ({"acl": ["auth0|7", "user_email:a@b.test"]}, ("name:auth0|7", "user:a@b.test")),
        ({"acl": "{group:hr,org:acme}"}, ("group:hr", "tenant:acme")),
        ({"access_control": {"read": {"user_ids": ["ana"]}, "write": {"user_ids": ["ben"]}}}, TWO),
        ({"acl": [{"Name": "hr", "Type": "GROUP", "Access": "DENY"}]}, ("!group:hr",)),
        ({"acl": {"public": True, "denied_users": ["cat"]}}, ("!user:cat", "*")),
    ],
)
def test_kinds_of_entry(fields, expected):
    assert access_list(fields) == expected


@pytest.mark.parametrize("value", ['["ana", "be', True, {"mode": 644}, [[[[[["ana"]]]]]], "a]"])
def test_what_cannot_be_parsed_admits_nobody(value):
    assert access_list({"acl": value}) == (UNREADABLE,)


def test_extra_keys_add_to_the_usual_ones():
    fields = {"perms": '{"users": ["ana"]}', "allowed_users": ["ben"]}
    assert access_list(fields, ["perms.users"]) == TWO


def test_memberships():
    assert memberships("support, hr", "role:") == ("role:hr", "role:support")
    assert memberships(["*"], "role:") == ()
