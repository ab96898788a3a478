"""The `leakline_sensor` fixture. pytest loads this on every run, so it imports only pytest."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from leakline.sensor.testing import IsolatedSensor

_SENSOR = pytest.StashKey["IsolatedSensor"]()
_REQUIRE_READS = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "leakline_require_reads",
        "fail a test whose leakline_sensor judged no read, instead of warning",
        type="bool",
        default=False,
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "leakline(require_reads=, **settings): options for the test's leakline_sensor fixture",
    )


@pytest.fixture
def leakline_sensor(request: pytest.FixtureRequest) -> Iterator["IsolatedSensor"]:
    """A leakline.Sensor that fails the test if one user's data reached another."""
    from leakline.sensor.testing import IsolatedSensor

    markers = reversed([*request.node.iter_markers("leakline")])
    settings = {name: value for marker in markers for name, value in marker.kwargs.items()}
    default = request.config.getini("leakline_require_reads")
    request.node.stash[_REQUIRE_READS] = settings.pop("require_reads", default)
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
    from leakline.config.switch import disabled
    from leakline.sensor.testing import judged_a_read, must_fail, rendered

    sensor = item.stash[_SENSOR]
    report = sensor.report()
    doubts = [
        f"leakline_sensor saw no call of {name}: call the wrapper that watch() returns"
        for name in sensor.uncalled_functions()
    ]
    if must_fail(report):
        return "\n".join([*doubts, rendered(report)])
    if not judged_a_read(report):
        doubts += ["leakline_sensor judged nothing that a user was served", rendered(report)]
        if item.stash[_REQUIRE_READS] and not disabled():
            return "\n".join(doubts)
    if doubts:
        item.warn(pytest.PytestWarning("\n".join(doubts)))
    return None
