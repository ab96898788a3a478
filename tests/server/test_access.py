"""Access lists, staff and recipients, judged a request at a time and in either order."""

import pytest

from tests.server.traffic import send
from tests.signals.test_access_lists import retrieving
from tests.signals.test_recipient import CHATS, digest, talk
from tests.traffic import spans


@pytest.mark.parametrize("order", [sorted, lambda ids: sorted(ids, reverse=True)])
def test_the_server_finds_what_a_scan_does(connect, order):
    labels = {"user_id": "alice", "allowed_users": ["bob"]}
    readers = [retrieving(user, **labels) for user in ("alice", "bob", "carol", "staff_kim")]
    found = spans(*talk(), digest("alice", CHATS["bob"]), *readers)
    client = connect(**{"identity.staff": ["staff_*"]})
    for trace_id in order({span["traceId"] for span in found}):
        send(client, [span for span in found if span["traceId"] == trace_id])
        report = client.get("/api/report").json()
    assert sorted((f["signals"][0], f["owner"], f["exposed_to"]) for f in report["findings"]) == [
        ("provenance", "alice", "carol"),
        ("recipient", "alice", "bob"),
    ]
    assert report["coverage"]["staff_reads"] == 1
