import pytest

import leakline
from leakline.api import spark


@pytest.mark.parametrize("option", [{"semantic": True}, {"probe": print}])
def test_what_only_the_local_engine_does_is_refused(option):
    with pytest.raises(leakline.LeaklineError, match=f"--{next(iter(option))} works only with"):
        leakline.audit("store.jsonl", engine="spark", **option)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(spark, "find_spec", lambda _: None)
    with pytest.raises(leakline.LeaklineError, match=r"pip install .*\[spark\]"):
        leakline.scan("traces.jsonl", engine="spark")
