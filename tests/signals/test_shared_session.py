import pytest

from tests.traffic import assert_snapshot, leaks, scan, turn

pytestmark = pytest.mark.usefixtures("scratch")

SHARING = turn("alice", "Hi", session="thread-1"), turn("bob", "Hello", session="thread-1")


def test_two_users_in_one_session():
    report = scan(*SHARING)
    assert leaks(report.findings) == [("alice", "bob", "shared_session")]
    assert_snapshot(report, "shared_session")


def test_one_user_in_one_session_twice():
    assert scan(turn("alice", "Hi"), turn("alice", "Again"), turn("bob", "Hi")).verdict == "clean"


def test_a_fault_that_repeats_is_one_finding():
    (finding,) = scan(*SHARING, SHARING[1], SHARING[1]).findings
    assert len(finding.exposures) == 3
    assert finding.first_seen < finding.last_seen


@pytest.mark.parametrize(
    "identity",
    [
        {"groups": {"family": ["alice", "bob"]}},
        {"shared_scopes": ["thread-1"]},
        {"aliases": {"alice": ["bob"]}},
    ],
)
def test_sharing_that_was_declared(identity):
    assert scan(*SHARING, identity=identity).verdict == "clean"
