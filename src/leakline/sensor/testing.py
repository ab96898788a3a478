"""What the pytest plugin needs once a test asks for its fixture."""

from io import StringIO

from msgspec import structs

from leakline.config.settings import AlertSettings, ServerSettings, Settings
from leakline.model.report import Report
from leakline.report.writers import write
from leakline.sensor.sensor import Sensor


class IsolatedSensor(Sensor):
    """Takes the project's settings, but uses neither its state, its server nor its alerts."""

    def uncalled_functions(self) -> list[str]:
        return self._runtime.uncalled_functions() if self._runtime else []

    def _adjusted(self, settings: Settings) -> Settings:
        state = structs.replace(settings.state, dir=None)
        return structs.replace(
            settings, state=state, server=ServerSettings(), alerts=AlertSettings()
        )


def must_fail(report: Report) -> bool:
    """Data crossed, or something kept the sensor from looking."""
    return bool(report.findings) or any(gap.error for gap in report.coverage.gaps)


def judged_a_read(report: Report) -> bool:
    """Rows alone show nothing about what a user was served. A trace's steps count as reads."""
    return bool(report.coverage.judged_reads or report.coverage.judged_traces)


def rendered(report: Report) -> str:
    out = StringIO()
    write(report, "text", out)
    return out.getvalue().rstrip()
