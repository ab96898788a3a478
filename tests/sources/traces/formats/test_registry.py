import re
import sys
from pathlib import Path

import pytest

from leakline.model.errors import LeaklineError
from leakline.sources.traces.formats import registry

MANUAL = Path(__file__).parents[4] / "docs/reference/formats.md"
RECORD = {"requestId": "r1", "stepId": "s1", "customer": "alice"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a real package with an entry point on the path."""

    def forget():
        sys.modules.pop("steplog", None)
        for cached in (registry._plug_ins, registry._columns, registry.format_of):
            cached.cache_clear()

    def install(source):
        (tmp_path / "steplog.py").write_text(source)
        (info := tmp_path / "steplog-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: steplog\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[leakline.formats]\nsteplog = steplog:FORMAT\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    yield install
    forget()


def test_the_manuals_format_reads_json_and_tables(install, read, spans):
    install(re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1])
    (span,) = spans(RECORD)
    assert (span.trace_id, span.span_id, span.attributes) == ("r1", "s1", {"user.id": "alice"})
    found, (gap,) = read("Steps\nRequest ID;Step ID;Customer\nr1;s1;alice\nr1;;bob\n")
    assert found == [span]
    assert (gap.line, gap.error) == (4, True)
    assert gap.message.endswith("as Step log, it has no step id")


@pytest.mark.parametrize(
    ("source", "cause"), [("import absent_sdk", "failed to load"), ("FORMAT = 1", "not a Format")]
)
def test_a_broken_plug_in_is_named(install, read, spans, source, cause):
    install(source)
    assert spans({"spans": [{"id": "a"}]})
    with pytest.raises(LeaklineError, match=f"steplog .*{cause}"):
        read(RECORD)
