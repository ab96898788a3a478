import gzip
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Row
from leakline.sources.files.parts import split
from leakline.sources.files.record import Record
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.contract import row_decoder
from leakline.sources.stores.generic.fields import row_fields
from leakline.sources.stores.generic.rows import rows_of
from leakline.sources.stores.registry import open_store

MARCH = 1772323200 * 10**9
TEXT = "Prefers café au lait"
ROW = {"id": "1", "content": TEXT, "metadata": {"principal_id": "7", "ts": "2026-03-01T00:00:00Z"}}
LINE = json.dumps(ROW) + "\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store"


def read(file, data, **columns):
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return list(open_store(str(file), StoreSettings(columns=columns)).read())


FORMS = {
    "lines": LINE,
    "bom, crlf and blank lines": f"\ufeff\r\n{LINE.strip()}\r\n\r\n",
    "utf-16": LINE.encode("utf-16"),
    "gzip": gzip.compress(LINE.encode()),
    "array": json.dumps([ROW], indent=2),
    "numbers": json.dumps({"id": 1, "text": TEXT, "userId": 7.0, "created_at": 1772323200000}),
    "csv": f"id,principal_id,content,ts\n1,7,{TEXT},2026-03-01 00:00:00\n",
    "floats": f"id,user_id,content,ts\n1.0,7.0,{TEXT},1772323200.0\n",
    "spreadsheet": f"Export\n\nID;User ID;Text;Created At\n1;7;{TEXT};2026/3/1\n".encode("cp1252"),
    "pandas": f',id,content,metadata\n0,1,{TEXT},"{ROW["metadata"]}"\n',
    "saved reply": json.dumps({"results": [ROW], "next": None}),
    "saved pages": json.dumps({"data": [ROW]}, indent=2) + '\n{"data": []}',
    "basic date": f"id,user_id,content,ts\n1,7,{TEXT},20260301\n",
    "nested user": json.dumps(ROW | {"metadata": {"user": {"id": 7, "seen": 3}, "ts": MARCH}}),
    "nested user in a cell": f"id,user,content,ts\n1,\"{{'id': 7, 'seen': 3}}\",{TEXT},{MARCH}\n",
    "mongoexport": json.dumps(
        {
            "_id": {"$oid": "1"},
            "userId": {"$numberLong": "7"},
            "text": TEXT,
            "createdAt": {"$date": "2026-03-01T00:00:00Z"},
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_row(file, form):
    assert read(file, FORMS[form]) == [Row(str(file), "1", TEXT, "7", MARCH)]


labels = st.sampled_from(["a", " A ", "", None, 7, "7.0"])
times = st.sampled_from(["2026-03-01T00:00:00.123456789+01:00", "", "soon", 1.5, 10**30, None])


@given(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from(["m1", " m1", " "]),
            "content": st.text(max_size=3),
            "metadata": st.fixed_dictionaries(
                {"principal_id": labels},
                optional={"ts": times, "session_id": labels, "scope": labels, "tenant": labels},
            ),
        }
    )
)
def test_the_quick_path_agrees_with_the_general_one(record):
    def rows(value):
        return list(rows_of([Record(1, value)], "s", Columns("s", row_fields({}))))

    assert rows(row_decoder("s", LINE.encode())(json.dumps(record).encode())) == rows(record)


def test_the_documented_shape_takes_the_quick_path():
    assert isinstance(row_decoder("s", LINE.encode())(LINE.encode()), Row)


def test_every_field_is_found(file):
    head = "id,owner,body,thread_id,org_id,scope,created_by,source_ids,deleted_at"
    [row] = read(file, f'{head}\nm3,Al,Hi,s1,acme,team,bob,"m1, m2",2026-03-01\n')
    assert row == Row(
        *(str(file), "m3", "Hi", "Al", None, "s1", "acme", "team", "bob"),
        derived_from=("m1", "m2"),
        deleted=True,
        deleted_at=1_772_323_200 * 10**9,
    )


def test_a_mapping_reaches_into_objects_and_overrides_the_documented_names(file):
    nested = json.dumps(ROW | {"account": {"holder": {"id": "ann"}}})
    assert read(file, nested, principal_id="account.holder.id")[0].owner == "ann"
    assert read(file, LINE, ts="")[0].time is None


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        ("id,who,text\n1,a,b\n", {}, r"store\.columns\.principal_id.*id, who, text"),
        ("id,user,said\n1,a,b\n", {}, "no column holds content"),
        ("user_id,owner_id,text\na,b,c\n", {}, "could be any of the columns user_id, owner_id"),
        (LINE, {"principal_id": "customer"}, "no column 'customer'.*metadata.principal_id"),
        (LINE, {"principal": "customer"}, "did you mean principal_id"),
        (b"\x89PNG\0\0\0\x01\xff" * 20, {}, "not JSON"),
        (b"PK\x03\x04\x14\0", {}, "save the sheet as CSV"),
        ('{"trace_id": "t1", "spans": []}', {}, "leakline scan"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_what_is_there(file, data, columns, message):
    with pytest.raises(LeaklineError, match=message):
        read(file, data, **columns)


@pytest.mark.parametrize(
    "first", ["m1,alice,Is allergic to walnuts and figs", "m1,alice,walnuts", "note,al,No walnuts"]
)
def test_a_file_without_a_header_is_not_quoted(file, first):
    with pytest.raises(LeaklineError, match="may lack a header") as raised:
        read(file, f"{first}\nm2,bob,Keeps bees\n")
    assert "walnuts" not in str(raised.value)


def test_an_ambiguous_time_is_an_error_and_its_row_is_kept(file):
    row, gap = read(file, "user,text,ts\nalice,Hi,01/02/2026\n")
    assert (row.owner, row.time) == ("alice", None)
    assert (gap.error, gap.line) == (True, 2)
    assert "day and month" in gap.message


@pytest.mark.parametrize("serial", ["46082", "46082.375"])
def test_a_spreadsheets_serial_date_is_not_taken_for_1970(file, serial):
    row, gap = read(file, f"user,text,ts\nalice,Hi,{serial}\n")
    assert (row.time, gap.error, gap.line) == (None, True, 2)
    assert "count of days" in gap.message


@pytest.mark.parametrize(("written", "seconds"), [("12", 12), ("1970-01-01 12:00", 43_200)])
def test_other_early_times_are_read(file, written, seconds):
    [row] = read(file, f"user,text,ts\nalice,Hi,{written}\n")
    assert row.time == seconds * 10**9


def test_a_damaged_line_loses_no_other_and_is_never_clean(file):
    first, gap, last = read(file, LINE + '{"id": "2", "content": "walnuts\n' + LINE)
    assert first == last
    assert (gap.error, gap.line) == (True, 2)
    assert leakline.audit(file).verdict == "unchecked"


def test_null_structured_and_very_large_contents(file):
    contents = [None, {"likes": "café"}, "word " * 2_000_000]
    lines = (json.dumps(ROW | {"content": content}) for content in contents)
    *rows, gap = read(file, "\n".join(lines))
    assert (gap.kind, gap.count) == ("empty_rows", 1)
    assert [row.content for row in rows] == [None, '{"likes": "café"}', contents[2]]


def test_a_row_that_starts_with_a_list_is_not_taken_for_a_reply(file):
    [row] = read(file, '{"data": [{"likes": "tea"}], "user": "alice"}')
    assert (row.owner, row.content) == ("alice", '[{"likes": "tea"}]')


def test_a_row_without_an_owner_is_given_none(file):
    rows = read(file, LINE + json.dumps({"id": "2", "content": "Hi", "metadata": {}}))
    assert [row.owner for row in rows] == ["7", None]


def test_an_empty_store_is_not_clean(file):
    file.touch()
    report = leakline.audit(file)
    assert report.verdict == "unchecked"
    assert [gap.kind for gap in report.coverage.gaps] == ["empty_store"]


@pytest.mark.parametrize("null", ["NULL", "\\N", "NaT", "<NA>"])
def test_an_exported_null_is_no_owner_no_time_and_no_deletion(file, null):
    [row] = read(file, f"user,text,ts,deleted_at\nalice,Hi,{null},{null}\n")
    assert (row.time, row.deleted) == (None, False)
    file.write_text(f"user,text\nalice,Hi\n{null.replace('NaT', 'nan')},Hello\n")
    assert leakline.audit(file).coverage.principals == 1


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        ("user,text\n1.23457E+17,Keeps bees\n1.23457E+17,Keeps bees\n", "rounded_owner"),
        ('{"user": {"0": "al", "1": "bo"}, "text": {"0": "Hi", "1": "Hi"}}', "nested_owner"),
        ('{"user": ["al", "bo"], "text": "Hi"}', "nested_owner"),
    ],
)
def test_an_owner_that_may_be_several_people_is_an_error(file, data, kind):
    *rows, gap = read(file, data)
    assert {row.owner for row in rows} == {None}
    assert (gap.kind, gap.error) == (kind, True)


@pytest.mark.parametrize("first", [ROW, {"user": "al", "text": TEXT}], ids=["documented", "other"])
def test_parts_give_the_rows_and_gaps_of_the_whole(file, first):
    lines = [json.dumps(first), "", "{damaged", *[json.dumps({"user": "bo", "text": "Hi"})] * 3]
    whole = read(file, "\n".join([*lines, json.dumps({"text": "Hi", "ts": "soon"}), LINE]))
    store = open_store(str(file), StoreSettings())
    assert store.can_split()
    in_parts = [each for part in split(str(file), 1) for each in store.read_part(part)]
    assert Counter(in_parts) == Counter(whole)


@pytest.mark.parametrize(
    "data",
    [FORMS["csv"], FORMS["saved reply"], FORMS["array"], '{"text": "Hi"}\n' + LINE, "{\n" + LINE],
    ids=["csv", "reply", "array", "no owner yet", "damaged"],
)
def test_a_file_is_not_split_if_a_part_could_be_misread(file, data):
    file.write_text(data)
    assert not open_store(str(file), StoreSettings()).can_split()
