"""`recipient`: every user id is right, and the message goes to someone else."""

import pytest

from tests.traffic import assert_snapshot, leaks, scan, step, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

CHATS = {"alice": "5101", "bob": "5102", "carol": "5103"}
TO_BOB = [("alice", "bob", "recipient")]


def send(address, key="messaging.destination.name", **more):
    return step("send telegram", kind=None, **{key: address}, **more)


def reply(user, address=None, text="Hello", session=None):
    return turn(user, text, send(address or CHATS[user]), session=session)


def digest(user, address, **more):
    return step("heartbeat", send(address, **more), user=user, session=f"s-{user}")


def talk(rounds=1):
    return [reply(user) for _ in range(rounds) for user in CHATS]


def test_a_digest_sent_to_whoever_wrote_last():
    report = scan(*talk(), digest("alice", CHATS["bob"]))
    assert leaks(report.findings) == TO_BOB
    assert_snapshot(report, "recipient")


def test_its_twin_and_a_new_device():
    report = scan(*talk(), digest("alice", CHATS["alice"]), digest("bob", "77"), reply("bob", "78"))
    assert (report.verdict, report.notes) == ("clean", ())


def test_wrong_digests_do_not_take_over_the_address_by_coming_first_or_often():
    wrong = [digest("alice", CHATS["bob"])] * 20
    assert leaks(scan(*wrong, *talk(), content=False).findings) == TO_BOB


def test_a_reply_that_goes_to_another_users_stream():
    assert leaks(scan(*talk(3), reply("alice", CHATS["bob"]), reply("bob")).findings) == TO_BOB


def test_a_stream_that_was_idle_may_have_been_given_to_another():
    assert scan(*talk(4), reply("alice", CHATS["bob"])).findings == ()


@pytest.mark.parametrize(
    "group",
    [
        [reply(user, "900") for user in ("alice", "bob", "bob", "carol")],
        [reply(user, "-100900") for user in ("bob",) * 5 + ("alice",)],
        [reply(user, "900", session=f"900-{user}") for user in ("bob",) * 5 + ("alice",)],
    ],
    ids=["several write", "a group's id", "a session of its own"],
)
def test_a_group_chat(group):
    assert scan(*talk(3), *group, digest("carol", "-100900")).findings == ()


def test_a_queue_that_everyone_sends_to():
    events = [turn(user, "Hello", send("events")) for user in CHATS]
    assert scan(*talk(), *events, digest("alice", "events")).findings == ()


@pytest.mark.parametrize(
    "asking",
    [
        reply("alice", CHATS["bob"], "Please tell Bob that I am late"),
        turn("alice", "Tell my husband", tool("send_message", "sent", {"to": CHATS["bob"]})),
        step("POST /share", send(CHATS["bob"]), user="alice"),
    ],
)
def test_a_user_who_asks_for_a_message_to_someone(asking):
    assert scan(*talk(3), asking, reply("bob")).findings == ()


def test_an_address_declared_as_an_alias_under_a_key_of_the_users_own():
    mail = digest("alice", "Bob <Bob@example.test>", key="app.mail_to")
    identity = {"aliases": {"bob": ["bob@example.test"]}, "recipient_keys": ["app.mail_to"]}
    assert leaks(scan(mail, identity=identity).findings) == TO_BOB


def test_the_chat_that_a_request_came_from():
    def request(user, chat, to):
        return step("webhook", send(to, key="chat.id"), user=user, chat__id=chat)

    bobs = request("bob", "2", "2")
    assert leaks(scan(bobs, request("alice", "1", "2")).findings) == TO_BOB
    assert scan(bobs, request("alice", "2", "2"), digest("carol", "2")).findings == ()


def test_staff_write_to_customers():
    answer = step("console", send(CHATS["bob"]), user="staff_kim")
    assert scan(*talk(), answer, identity={"staff": ["staff_*"]}).notes == ()
