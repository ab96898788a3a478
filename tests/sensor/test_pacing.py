"""The sensor's threads give way to the host, on a clock that the tests move."""

from types import SimpleNamespace

import pytest

from leakline.sensor import pacing


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, pauses=0, pause_lasts=0.0001)

    def sleep(_):
        clock.now += clock.pause_lasts
        clock.pauses += 1

    monkeypatch.setattr(
        pacing, "time", SimpleNamespace(perf_counter=lambda: clock.now, sleep=sleep)
    )
    return clock


def work_through(count, seconds_each, clock):
    passed = []
    for item in pacing.giving_way(range(count)):
        clock.now += seconds_each
        passed.append(item)
    assert passed == [*range(count)]


def test_it_pauses_after_each_turn_and_not_after_each_item(clock):
    work_through(30, 0.0002, clock)
    assert clock.pauses == 10


def test_it_stops_giving_way_to_a_host_that_is_never_idle(clock):
    clock.pause_lasts = 0.2
    work_through(30, 0.001, clock)
    assert clock.pauses == 3
