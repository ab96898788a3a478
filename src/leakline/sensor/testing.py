"""What the pytest plugin needs once a test asks for its fixture."""

from io import StringIO

from msgspec import structs

from leakline.config.settings import AlertSettings, Settings
from leakline.model.report import Report
from leakline.report.writers import write
from leakline.sensor.sensor import Sensor


class IsolatedSensor(Sensor):
    """Takes the project's settings, but neither adds to its state nor alerts anyone."""

    def _adjusted(self, settings: Settings) -> Settings:
        state = structs.replace(settings.state, dir=None)
        return structs.replace(settings, state=state, alerts=AlertSettings())


def must_fail(report: Report) -> bool:
    """Data crossed, or the sensor cannot say that none did. A test may make no reads."""
    return bool(report.findings) or any(gap.error for gap in report.coverage.gaps)


def rendered(report: Report) -> str:
    out = StringIO()
    write(report, "text", out)
    return out.getvalue().rstrip()
