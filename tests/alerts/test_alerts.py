import base64
import hmac
import logging

import pytest

from leakline.alerts import outbox
from leakline.model.errors import LeaklineError
from tests.storage.world import (
    ALLERGY,
    LEAK,
    eventually,
    feed,
    gap,
    read,
    row,
    run,
    sql,
    turn,
)


@pytest.mark.parametrize(
    "secret", ["plain words", "whsec_" + base64.b64encode(b"plain words").decode()]
)
def test_an_alert_is_signed(state, webhook, secret):
    [finding] = run(state, *LEAK, alerts__webhook=webhook.url, alerts__secret=secret).findings

    [(headers, body)], [alert] = webhook.requests, webhook.bodies
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(b"plain words", signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"
    assert (alert["id"], alert["cause"], alert["count"]) == (headers["webhook-id"], "search", 1)
    assert alert["findings"][0]["id"] == finding.id


def test_one_cause_alerts_once_per_cooldown(state, watch, webhook):
    monitor = watch(alerts__webhook=webhook.url)
    for number in range(3):
        feed(monitor, *turn(number, f"user{number}", runs_as="mallory"))
    feed(monitor, *turn(3, "bob", runs_as="mallory", agent="planner"))
    eventually(lambda: monitor.counters().alerts_sent_total == 2)
    monitor.close()

    run(state, *turn(4, "carol", runs_as="mallory"), alerts__webhook=webhook.url)
    assert [alert["cause"] for alert in webhook.bodies] == ["researcher", "planner"]


def test_after_the_cooldown_only_a_new_exposure_alerts_again(state, webhook):
    settings = {"alerts__webhook": webhook.url, "alerts__cooldown": 0}
    run(state, *LEAK, **settings)
    run(state, *LEAK, **settings)
    assert len(webhook.requests) == 1
    run(state, read("bob", "m1", number=2), **settings)
    assert len(webhook.requests) == 2


def test_a_suppressed_finding_does_not_alert(state, webhook):
    [finding] = run(None, *LEAK).findings
    run(state, *LEAK, alerts__webhook=webhook.url, suppress={finding.id: "known"})
    assert not webhook.requests


def test_a_large_fault_makes_a_small_alert(state, webhook):
    reads = (read(f"user{n % 30}", "m1", number=n) for n in range(600))
    run(state, LEAK[0], *reads, alerts__webhook=webhook.url)
    [alert] = webhook.bodies
    assert (alert["count"], len(alert["findings"])) == (30, 10)
    assert len(alert["findings"][0]["exposures"]) == 10


def test_delivery_is_retried_under_one_id(watch, webhook, monkeypatch):
    monkeypatch.setattr(outbox, "_FIRST_WAIT", 1)
    webhook.status = 503
    monitor = watch(alerts__webhook=webhook.url)
    feed(monitor, *LEAK)
    eventually(lambda: gap(monitor.report(), "undelivered"))

    webhook.status = 204
    eventually(lambda: not gap(monitor.report(), "undelivered"))

    assert len(webhook.requests) > 1
    assert len({headers["webhook-id"] for headers, _ in webhook.requests}) == 1


@pytest.mark.parametrize("status", [307, 404, 500])
def test_an_alert_waits_on_disk_for_the_next_process(state, webhook, status, caplog):
    caplog.set_level(logging.INFO)
    webhook.status = status
    report = run(state, *LEAK, alerts__webhook=webhook.url)
    assert f"answered {status}" in gap(report, "undelivered").message

    webhook.status = 200
    run(state, *LEAK, alerts__webhook=webhook.url)

    assert webhook.bodies == [webhook.bodies[0]] * 2
    assert sql(state, "SELECT * FROM outbox") == []
    assert "T0KEN" not in caplog.text + repr(report)


def test_an_alert_that_another_process_is_sending_is_left_until_its_lease_ends(state, webhook):
    webhook.status = 500
    run(state, *LEAK, alerts__webhook=webhook.url)
    for lease, requests in ((2**62, 1), (1, 2)):
        sql(state, "UPDATE outbox SET leased = ?", lease)
        run(state, *LEAK, alerts__webhook=webhook.url)
        assert len(webhook.requests) == requests


def test_in_slack_s_shape_an_id_cannot_mention_link_or_format(state, webhook):
    name = "<!channel> *x*\n<https://example.com|&>" + "y" * 4000
    leak = (row("m1", "alice", ALLERGY), read(name, "m1", via="<@U1>"))
    run(state, *leak, alerts__webhook=webhook.url, alerts__shape="slack")

    [(_, raw)], [message] = webhook.requests, webhook.bodies
    texts = [block["text"] for block in message["blocks"]]
    assert message["text"] == "Leakline: 1 finding of cross-user exposure"
    assert {text["type"] for text in texts} == {"plain_text"}
    assert "&lt;!channel&gt; *x* &lt;" in texts[1]["text"]
    assert b"<" not in raw
    assert max(len(text["text"]) for text in texts) <= 3000


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"alerts__webhook": "hooks/T0KEN"}, "http://"),
        ({"alerts__secret": "whsec_T0KEN!"}, "base64"),
    ],
)
def test_what_could_never_be_delivered_is_refused_without_quoting_it(state, setting, message):
    with pytest.raises(LeaklineError, match=message) as raised:
        run(state, *LEAK, **setting)
    assert "T0KEN" not in str(raised.value)
