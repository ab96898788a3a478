import json
from itertools import product

import pytest

from tests.traffic import ROWS, SURGERY, assert_snapshot, audit, audit_once, leaks, read, row

pytestmark = pytest.mark.usefixtures("scratch")

SECRET = "quarterly revenue forecast for the Northwind pipeline leaves capex frozen"
PIECES = ["quarterly revenue fore", "cast for the Northwind pipeline lea", "ves capex frozen"]
STORE = [*ROWS, row("m4", "alice", SECRET)]


def reads(*readers):
    pairs = enumerate(zip(readers, PIECES, strict=False))
    return [read(f"r{n}", reader, piece, 100 + n) for n, (reader, piece) in pairs]


def test_pieces_cut_mid_word_add_up_for_one_reader():
    report = audit(STORE, reads("bob", "bob", "bob"))
    (finding,) = report.findings
    assert (finding.owner, finding.exposed_to, finding.signals[0]) == ("alice", "bob", "fragments")
    assert [place.read_id for place in finding.exposures] == ["r0", "r1", "r2"]
    assert_snapshot(report, "fragments")


def readers_of_pieces(report):
    return sorted(f.exposed_to for f in report.findings if "fragments" in f.signals)


def test_one_piece_does_not_add_up():
    assert readers_of_pieces(audit(STORE, reads("bob"))) == []


def test_pieces_add_up_across_readers_only_in_a_declared_group():
    served = reads("bob", "carol", "dave")
    assert readers_of_pieces(audit(STORE, served)) == []
    report = audit(STORE, served, identity={"groups": {"sales": ["bob", "carol", "dave"]}})
    assert readers_of_pieces(report) == ["bob", "carol", "dave"]


def test_on_equal_times_the_whole_item_is_the_origin_of_rows_that_are_its_pieces():
    pieces = [row(f"a{n}", "bob", piece) for n, piece in enumerate(PIECES)]
    (finding,) = audit([*pieces, *STORE]).findings
    assert finding.owner == "alice"
    assert [place.item_id for place in finding.exposures] == ["a0", "a1", "a2"]


def test_an_identifier_cut_in_three():
    rows = [*ROWS, row("m4", "alice", "Her key is sk9fQxLmPaZbTcd")]
    cuts = ["it begins sk9fQ", "xLmP", "aZbTcd and so on"]
    report = audit(rows, [read(f"r{n}", "bob", cut, 100 + n) for n, cut in enumerate(cuts)])
    assert leaks(report.findings) == [("alice", "bob", "fragments")]


def test_records_that_share_only_their_field_names_and_usual_values_are_not_pieces():
    fields = "origin", "destination", "cabin", "seat"
    trips = product(
        ["Lisbon", "Porto"], ["Bergen", "Krakow", "Tampere"], ["economy"], ["aisle", "no"]
    )
    rows = [
        row(f"t{n}", f"user{n}", json.dumps(dict(zip(fields, trip, strict=True))))
        for n, trip in enumerate(trips)
    ]
    mine = [{"origin": "Lisbon", "destination": "Quito"}, {"cabin": "economy", "seat": "window"}]
    served = [read(f"r{n}", "bob", json.dumps(query)) for n, query in enumerate(mine)]
    assert not audit([*ROWS, *rows], served).findings


def test_pieces_that_make_up_less_than_half_of_an_item():
    rows = [*ROWS, row("m4", "alice", f"{SECRET} {'until the board has met again ' * 3}")]
    assert readers_of_pieces(audit_once(rows, reads("bob", "bob", "bob"))) == []


def test_a_near_copy_is_not_a_piece():
    served = [
        read("r1", "bob", SURGERY.rsplit(" ", 2)[0]),
        read("r2", "bob", SURGERY.split(" ", 2)[2]),
    ]
    assert leaks(audit_once(ROWS, served).findings) == [("alice", "bob", "content")]


def test_a_piece_that_fits_two_items_goes_to_the_one_that_the_others_fit():
    alike = row(
        "m5", "dave", "quarterly revenue forecast for the Northwind pipeline leaves us all cold"
    )
    served = reads("bob", "bob", "bob")
    findings = audit_once([*STORE, alike], served).findings
    assert [f.owner for f in findings if "fragments" in f.signals] == ["alice"]


def test_the_readers_own_item_in_pieces_is_not_that_of_someone_who_copied_it():
    copy = row("m5", "dave", f"{SECRET} today", 5)
    assert readers_of_pieces(audit_once([*STORE, copy], reads("alice", "alice", "alice"))) == []


def test_a_line_that_ends_in_a_longer_word_than_the_items_was_not_cut_from_it():
    served = reads("bob", "bob")
    assert readers_of_pieces(audit_once(STORE, served)) == ["bob"]
    served[1] = read("r1", "bob", PIECES[1].replace(" lea", " leadership"), 101)
    assert readers_of_pieces(audit_once(STORE, served)) == []
