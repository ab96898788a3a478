"""Decoding gives the same in a worker process as in the server's own."""

import multiprocessing
from contextlib import closing

from leakline.config.settings import Settings
from leakline.rules.loading import load_rules
from leakline.server import decoding
from leakline.server.decoding import Decoder, OffloadingDecoder
from leakline.sources.traces.formats.otlp import spans_from_json
from tests.server.traffic import as_json, leak, trace

RULES = load_rules([])
BODIES = as_json(leak(1, "bob", "alice")), b"{", as_json(trace(2, "carol"))
REQUESTS = [(spans_from_json, body) for body in BODIES]


def test_a_worker_decodes_alike_and_its_death_loses_nothing(caplog, monkeypatch):
    monkeypatch.setattr(decoding, "_OFFLOADED_BYTES", 0)
    expected = Decoder(Settings(), RULES).decode(REQUESTS)
    assert [each.refusal for each in expected.receipts] == [None, "malformed", None]
    others = set(multiprocessing.active_children())
    with closing(OffloadingDecoder(Settings(workers=2), RULES)) as decoder:
        assert decoder.decode(REQUESTS) == expected
        [worker] = set(multiprocessing.active_children()) - others
        assert not caplog.messages

        worker.terminate()
        worker.join()
        assert [decoder.decode(REQUESTS) for _ in range(2)] == [expected] * 2
        assert caplog.messages == ["the decoding process stopped; going on with one core"]


def test_one_worker_means_no_other_process():
    others = multiprocessing.active_children()
    with closing(OffloadingDecoder(Settings(workers=1), RULES)) as decoder:
        assert len(decoder.decode(REQUESTS).facts.spans) == 5
        assert multiprocessing.active_children() == others


def test_requests_beyond_what_fits_in_memory_are_left_for_later(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_RECORDS", 3)
    decoded = Decoder(Settings(), RULES).decode(REQUESTS)
    assert (len(decoded.receipts), len(decoded.facts.spans)) == (1, 3)
