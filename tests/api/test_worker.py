import os
import subprocess
import sys

import pytest

from leakline import LeaklineError
from leakline.api.worker import Worker

SCRIPT = """
import os, threading, time
from leakline.api.worker import Worker

print("started", flush=True)
if {threaded}:
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
with Worker(os.getpid) as first, Worker(int) as second:
    print(first.call(int)() != os.getpid(), flush=True)
    {ending}
"""


def test_each_worker_keeps_its_own_object_and_passes_errors_on():
    with Worker(list) as first, Worker(list) as second:
        first.call(list.append, "a")()
        assert [each.call(list.copy)() for each in (first, second)] == [["a"], []]
        with pytest.raises(IndexError):
            second.call(list.pop)()


def test_a_worker_that_dies_is_an_error_and_not_half_a_result():
    with pytest.raises(LeaklineError, match="workers = 1"), Worker(int) as worker:
        worker.call(os._exit)()


@pytest.mark.parametrize(
    ("threaded", "ending"),
    [(False, "pass"), (False, "os._exit(0)"), (True, "pass")],
    ids=["forked", "parent killed", "beside a thread"],
)
def test_a_script_needs_no_main_guard_and_leaves_no_worker(tmp_path, threaded, ending):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(threaded=threaded, ending=ending))
    # The pipes close only when every process has ended.
    done = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=120, check=True
    )
    assert (done.stdout, done.stderr) == ("started\nTrue\n", "")
