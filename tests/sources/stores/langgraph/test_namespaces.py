import pytest

from leakline.config.namespaces import Layout, Ownership
from leakline.model.errors import LeaklineError


def owners(paths, setting=None):
    """Each path's owner, "-" for none, and with "?" where it is not sure."""
    namespaces = [tuple(path.split("/")) for path in paths.split()]
    found = map(Layout(setting).owners(namespaces).get, namespaces)
    return " ".join(f"{o.principal}{'' if o.sure else '?'}" if o else "-" for o in found)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("memories/alice", "alice"),
        ("alice/memories Alice/memories", "alice Alice"),
        ("users/1/profile users/10/memories/semantic", "1 10"),
        ("memories/alice memories/shared docs/faq memories company/facts", "alice - - - -"),
        ("memories/alice todo/alice todo/bob memories/alice/work", "alice alice? - alice?"),
        ("alice bob", "alice? bob?"),
        ("mail/alice/drafts mail/bob/drafts", "alice? bob?"),
        ("memories/acme/alice memories/acme/bob", "alice? bob?"),
        ("memories/acme/alice memories/initech/bob", "- -"),
        ("notes/alice", "-"),
        ("memories/user_{user_id} memories/{{user}} memories/bob", "- - bob"),
        ("", ""),
    ],
)
def test_inference(paths, expected):
    assert owners(paths) == expected


@pytest.mark.parametrize(
    ("setting", "paths", "expected"),
    [
        ("notes/{principal}", "notes/a notes/b/work notes memories/c", "a b - -"),
        ("*/user_{principal}", "x/user_a y/user_b x/c x/user_{id}", "a b - -"),
        ("notes/{principal}, {principal}/todo", "notes/a b/todo b/done", "a b -"),
    ],
)
def test_the_setting_replaces_inference(setting, paths, expected):
    assert owners(paths, setting) == expected


def test_a_pattern_may_name_the_tenant_and_the_session():
    owner = Layout("{tenant}/{principal}/{session}").owner(("acme", "alice", "s1"))
    assert owner == Ownership("alice", ("acme", "alice"), "acme", "s1")


@pytest.mark.parametrize("setting", ["memories", "{user_id}", "{principal}/{principal}"])
def test_a_pattern_without_one_owner_is_refused(setting):
    with pytest.raises(LeaklineError, match=r"store\.namespace"):
        Layout(setting)
