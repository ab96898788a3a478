import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Served
from leakline.sources.stores.read_log import read_log

MARCH = 1772323200 * 10**9


@pytest.fixture
def log(tmp_path):
    return tmp_path / "reads"


def read(log, text, **columns):
    log.write_text(text)
    return list(read_log(str(log), StoreSettings(columns=columns)))


@pytest.mark.parametrize(
    "text",
    [
        '{"id": "r1", "principal_id": "7", "item_id": "m1", "ts": "2026-03-01T00:00:00Z"}\n',
        '[\n {\n  "readId": "r1", "userId": 7, "memoryId": "m1", "timestamp": 1772323200\n }\n]',
        "\ufeffReads in March\r\nID;Reader;Owner;Item ID;Read at\r\nr1;7;alice;m1;2026-03-01\r\n",
    ],
)
def test_every_layout_gives_the_same_read(log, text):
    assert read(log, text) == [Served(str(log), "r1", "7", "m1", time=MARCH)]


def test_the_owner_that_a_log_claims_is_never_the_reader(log):
    with pytest.raises(LeaklineError, match=r"read_principal_id.*owner, item_id"):
        read(log, "owner,item_id\nalice,m1\n")


def test_a_log_is_mapped_apart_from_its_store(log):
    text = "customer,caller,note_id\nalice,bob,m1\n"
    [served] = read(log, text, principal_id="customer", id="note_id", read_principal_id="caller")
    assert (served.principal, served.item_id) == ("bob", "m1")


def test_reads_without_ids_get_distinct_and_stable_ones(log):
    text = "user,text\nbob,hello\nbob,hello\n"
    first, second = read(log, text)
    assert first.id != second.id
    assert read(log, text) == [first, second]


def test_a_log_must_say_what_was_served(log):
    with pytest.raises(LeaklineError, match="no column holds item_id"):
        read(log, "user,latency\nbob,3\n")
    [gap] = read(log, "")
    assert (gap.kind, gap.incomplete) == ("no_reads", True)


def test_the_store_and_not_the_log_says_whose_an_item_is(log, tmp_path):
    store = tmp_path / "store"
    store.write_text("id,user,text\nm1,alice,Keeps bees\nm2,bob,Owns a greyhound\n")
    log.write_text("id,user,item_id,owner\nr1,bob,m2,alice\nr2,bob,m1,bob\n")
    [finding] = leakline.audit(store, reads=log).findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert [place.read_id for place in finding.exposures] == ["r2"]


@pytest.mark.parametrize(
    "text",
    [
        '{"id": "r1", "user": "bob", "item_id": ["m2", "m1"]}',
        '{"id": "r1", "user": {"id": "bob"}, "memory_ids": ["m2", "m1"], "text": ["Owns", "K"]}',
        "id,user,item_ids\nr1,bob,\"['m2', 'm1']\"\n",
    ],
)
def test_each_item_of_one_logged_search_is_judged(log, tmp_path, text):
    store = tmp_path / "store"
    store.write_text("id,user,text\nm1,alice,Keeps bees\nm2,bob,Owns a greyhound\n")
    log.write_text(text)
    report = leakline.audit(store, reads=log)
    [finding] = report.findings
    assert (finding.exposed_to, [place.item_id for place in finding.exposures]) == ("bob", ["m1"])
    assert report.coverage.judged_reads == 2


def test_a_log_without_a_header_is_not_quoted(log):
    with pytest.raises(LeaklineError, match="may lack a header") as raised:
        read(log, "bob,walnuts\nbob,figs\n")
    assert "walnuts" not in str(raised.value)
