"""The `leakline_sensor` fixture. pytest loads this on every run, so it imports only pytest."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from leakline.sensor.sensor import Sensor

_SENSOR = pytest.StashKey["Sensor"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "leakline(**settings): settings for the test's leakline_sensor fixture"
    )


@pytest.fixture
def leakline_sensor(request: pytest.FixtureRequest) -> Iterator["Sensor"]:
    """A leakline.Sensor that fails the test if one user's data reached another."""
    from leakline.sensor.testing import IsolatedSensor

    markers = reversed([*request.node.iter_markers("leakline")])
    settings = {name: value for marker in markers for name, value in marker.kwargs.items()}
    with IsolatedSensor(**settings) as sensor:
        request.node.stash[_SENSOR] = sensor
        yield sensor
        del request.node.stash[_SENSOR]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Judging here makes a leak a failure of the test, where in teardown it would be an error."""
    try:
        outcome = yield
    except Exception:
        if objection := _objection(item):  # the leak may be why the test failed
            item.add_report_section("call", "leakline", objection)
        raise
    if objection := _objection(item):
        pytest.fail(objection, pytrace=False)
    return outcome


def _objection(item: pytest.Item) -> str | None:
    if _SENSOR not in item.stash:
        return None
    from leakline.sensor.testing import must_fail, rendered

    report = item.stash[_SENSOR].report()
    if must_fail(report):
        return rendered(report)
    if report.verdict == "unchecked":
        item.warn(pytest.PytestWarning(f"leakline_sensor judged nothing\n{rendered(report)}"))
    return None
