import base64
import hmac
import logging
import time
from email.utils import formatdate

import pytest

from leakline.alerts import outbox, sender, throttle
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


def test_one_incident_alerts_once_per_cooldown(state, watch, webhook):
    monitor = watch(alerts__webhook=webhook.url)
    for number in range(3):
        feed(monitor, *turn(number, f"user{number}", runs_as="mallory"))
    eventually(lambda: monitor.counters().alerts_sent_total == 1)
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
    assert "&lt;!channel&gt; *x* &lt;" in texts[2]["text"]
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


def readers(*numbers):
    return [read(f"user{number}", "m1", number=number) for number in numbers]


def test_an_incident_that_doubles_is_summed_up_before_the_cooldown(watch, webhook, monkeypatch):
    monkeypatch.setattr(throttle, "_DOUBLED_WAIT_SECONDS", 0.3)
    monitor = watch(alerts__webhook=webhook.url, alerts__page_url="https://example.test/leaks/")
    feed(monitor, LEAK[0], *readers(*range(9)))
    eventually(lambda: webhook.requests)
    feed(monitor, *readers(*range(9, 300)))
    eventually(lambda: len(webhook.requests) == 2)
    feed(monitor, *readers(300))
    [incident] = monitor.report().incidents
    monitor.close()

    told = [(a["reason"], a["count"], a["incident"]["readers"]) for a in webhook.bodies]
    assert told == [("opened", 9, 9), ("grown", 291, 300)]
    assert webhook.bodies[1]["url"] == f"https://example.test/leaks/#/incidents/{incident.id}"


def test_growth_within_the_cooldown_is_told_by_the_next_process_after_it(state, webhook):
    run(state, LEAK[0], *readers(1, 2, 3), alerts__webhook=webhook.url)
    run(state, *readers(4), alerts__webhook=webhook.url)
    assert len(webhook.requests) == 1
    run(state, *readers(5), alerts__webhook=webhook.url, alerts__cooldown=0)
    assert [(a["count"], a["incident"]["findings"]) for a in webhook.bodies] == [(3, 3), (2, 5)]


def test_a_monitor_without_a_state_sends_its_summary_before_it_ends(watch, webhook):
    monitor = watch(directory=None, alerts__webhook=webhook.url)
    feed(monitor, LEAK[0], *readers(1, 2))
    eventually(lambda: webhook.requests)
    feed(monitor, *readers(3))
    monitor.close()
    assert [alert["incident"]["findings"] for alert in webhook.bodies] == [2, 3]


def test_ids_in_span_names_do_not_multiply_alerts(state, webhook):
    reads = (read(f"u{n}", "m1", number=n, via=f"GET /users/{n}/memory") for n in range(262))
    run(state, LEAK[0], *reads, alerts__webhook=webhook.url)
    assert [(a["cause"], a["count"]) for a in webhook.bodies] == [("GET /users/*/memory", 262)]


@pytest.mark.parametrize(
    ("status", "reader", "reason"),
    [("false", "carol", "opened"), ("fixed", "carol", "reopened"), ("fixed", "bob", "reopened")],
)
def test_a_closed_incident_does_not_silence_the_next_leak(watch, webhook, status, reader, reason):
    monitor = watch(alerts__webhook=webhook.url)
    feed(monitor, *LEAK)
    eventually(lambda: webhook.requests)
    monitor.triage.decide_incident(monitor.report().incidents[0].id, status, "checked")
    feed(monitor, read(reader, "m1", number=2))
    monitor.close()
    assert [alert["reason"] for alert in webhook.bodies] == ["opened", reason]


def two_incidents(state, webhook, **settings):
    other = read("carol", "m1", number=2, via="export")
    return run(state, *LEAK, other, alerts__webhook=webhook.url, **settings)


def test_slack_gets_its_messages_spaced_out_each_with_a_link(state, webhook, monkeypatch):
    monkeypatch.setattr(sender, "_SLACK_SPACING_SECONDS", 0.2)
    two_incidents(state, webhook, alerts__shape="slack", alerts__page_url="https://example.test")
    first, second = webhook.times
    assert second - first >= 0.2
    assert webhook.bodies[0]["blocks"][-1]["text"]["text"].startswith("<https://example.test/#/")


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_every_process(state, webhook, as_date):
    webhook.status = 429
    webhook.retry_after = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    two_incidents(state, webhook)
    assert gap(two_incidents(state, webhook), "undelivered").count == 2
    assert len(webhook.requests) == 1


@pytest.mark.parametrize(("status", "requests"), [(400, 2), (403, 1), (404, 1), (410, 1)])
def test_a_permanent_error_is_not_retried(watch, webhook, monkeypatch, status, requests):
    monkeypatch.setattr(outbox, "_FIRST_WAIT", 1)
    webhook.status = status
    monitor = watch(alerts__webhook=webhook.url)
    feed(monitor, *LEAK, read("carol", "m1", number=2, via="export"))
    eventually(lambda: "not retried" in getattr(gap(monitor.report(), "undelivered"), "remedy", ""))
    monitor.close()
    assert len(webhook.requests) == requests


def test_alerts_that_met_a_dead_address_follow_the_next_that_gets_through(watch, webhook):
    webhook.status = 404
    monitor = watch(alerts__webhook=webhook.url)
    feed(monitor, *LEAK)
    eventually(lambda: webhook.requests)
    webhook.status = 200
    feed(monitor, read("carol", "m1", number=2, via="export"))
    eventually(lambda: monitor.counters().alerts_sent_total)
    monitor.close()
    assert [alert["cause"] for alert in webhook.bodies] == ["search", "export", "search"]
