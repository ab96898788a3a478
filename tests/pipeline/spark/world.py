"""Traces, rows and reads in which every signal that a cluster has fires, across partitions."""

from tests.pipeline.mixed import SPANS
from tests.traffic import ORCHIDS, ROWS, read, row, write_lines, write_spans

FORECAST = "quarterly revenue forecast for the Northwind pipeline leaves capex frozen"
PIECES = ["quarterly revenue fore", "cast for the Northwind pipeline lea", "ves capex frozen"]
CUTS = ["it begins sk9fQ", "xLmP", "aZbTcd and so on"]
STORE = [
    *ROWS,
    row("m4", "alice", FORECAST),
    row("m5", "alice", "Her key is sk9fQxLmPaZbTcd"),
    row("m6", "carol", ORCHIDS, minute=5),
    row("m7", "dave", "Likes plants", minute=6, derived_from=["m6"]),
    row("m8", "dave", "Has a hobby", minute=7, derived_from=["m7"]),
    row("m9", "erin", "Takes the night train", writer="bob"),
]
READS = [
    *(read(f"r{n}", "bob", piece, 100 + n) for n, piece in enumerate(PIECES)),
    *(read(f"s{n}", "carol", cut, 100 + n) for n, cut in enumerate(CUTS)),
    read("t1", "erin", item_id="m8"),
    read("t2", "dave", "Has a hobby"),
]
SIGNALS = {"drift", "shared_session", "provenance", "flow", "relabel", "content", "fragments"}


def written():
    """Call it from a scratch working directory."""
    return (
        write_spans("traces.jsonl", SPANS),
        write_lines("store.jsonl", STORE),
        write_lines("reads.jsonl", READS),
    )


def signals(*reports):
    return {signal for report in reports for f in report.findings for signal in f.signals}
