"""`--store`, read again and again."""

import json
import time

from leakline.config.loading import load_settings
from leakline.rules.loading import load_rules
from leakline.server.store_poller import polling_stores
from tests.server.serving import eventually, leaks
from tests.server.traffic import send, trace, trace_id


def save(path, *lines):
    path.with_suffix(".new").write_text("\n".join(lines) + "\n")
    path.with_suffix(".new").replace(path)


def row(item, owner):
    metadata = {"principal_id": owner, "ts": "2020-01-01T00:00:00Z"}
    return json.dumps({"id": item, "content": f"a note of {owner}", "metadata": metadata})


def test_new_rows_count_and_a_failure_is_a_gap_while_it_lasts(client, tmp_path):
    def report():
        return client.get("/api/report").json()

    def errors():
        return [(gap["kind"], gap["count"]) for gap in report()["coverage"]["gaps"] if gap["error"]]

    save(store := tmp_path / "store.jsonl", row("m1", "bob"))
    settings = load_settings(None, {"server.store_interval": 0.02})
    with polling_stores([str(store)], client.monitor, settings, load_rules([])):
        assert report()["coverage"]["items"] == 1
        store.unlink()
        assert eventually(errors) == [("store_unreadable", 1)]
        assert report()["verdict"] == "unchecked"

        save(store, row("m1", "bob"), "{damaged", row("m2", "alice"))
        eventually(lambda: errors() == [("damaged_record", 1)])
        save(store, row("m1", "bob"), row("m2", "alice"))
        eventually(lambda: not errors())
        send(client, trace(1, "bob", item="m2"))
        assert eventually(lambda: leaks(report())) == {("alice", "bob", trace_id(1))}
        assert report()["coverage"]["items"] == 2


def test_a_row_that_left_the_store_and_is_still_served(connect, tmp_path):
    options = {"state.dir": str(tmp_path / "state")}
    client, settings = connect(**options), load_settings(None, options)
    for rows in ([row("m1", "bob"), row("m2", "alice")], [row("m2", "alice")]):
        save(store := tmp_path / "store.jsonl", *rows)
        with polling_stores([str(store)], client.monitor, settings, load_rules([])):
            client.get("/api/report")
    now = str(time.time_ns())
    times = {"startTimeUnixNano": now, "endTimeUnixNano": now}
    send(client, [span | times for span in trace(1, "bob", item="m1")])
    [finding] = client.get("/api/report").json()["findings"]
    assert (finding["signals"], finding["exposed_to"]) == (["erased"], "bob")


def test_one_store_that_fails_does_not_stop_the_others(client, tmp_path):
    def coverage():
        return client.get("/api/report").json()["coverage"]

    save(first := tmp_path / "first.jsonl", row("m1", "bob"))
    save(second := tmp_path / "second.jsonl", row("m1", "alice"))
    settings = load_settings(None, {"server.store_interval": 0.02})
    with polling_stores([str(first), str(second)], client.monitor, settings, load_rules([])):
        first.unlink()
        save(second, row("m1", "alice"), row("m2", "carol"))
        assert eventually(lambda: coverage()["items"] == 3)
        assert eventually(lambda: "store_unreadable" in [gap["kind"] for gap in coverage()["gaps"]])
