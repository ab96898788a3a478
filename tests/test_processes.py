"""Each test runs in a fresh interpreter, since the test runner's own threads rule out forking."""

import os
import signal
import subprocess
import sys
import threading

from leakline.processes import usable_processes

IMPORTS = "import os, sys, time\nfrom leakline.processes import *\n"


def started(script):
    command = [sys.executable, "-c", IMPORTS + script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_children_use_the_parents_memory_and_results_keep_their_order():
    script = """
table = {n: n * n for n in range(20)}
results = list(forked_map(lambda n: (table[n], os.getpid()), table, usable_processes(2)))
print([square for square, _ in results] == [*table.values()], os.getpid() in dict(results).values())
print(usable_processes(2))
"""
    assert started(script).communicate()[0].split() == ["True", "False", "2"]


def test_a_child_that_dies_is_a_clear_error():
    _, errors = started("list(forked_map(os._exit, [1, 1], 2))").communicate()
    assert "LeaklineError: a worker process stopped" in errors


def test_children_end_when_their_parent_is_killed():
    script = "list(forked_map(lambda n: (print(n, flush=True), time.sleep(600)), [1, 2], 2))"
    with started(script) as parent:
        parent.stdout.readline()
        os.kill(parent.pid, signal.SIGKILL)
        # The pipes close only when the children, which share them, have ended too.
        parent.communicate(timeout=60)
    assert parent.returncode == -signal.SIGKILL


def test_nothing_is_forked_beside_another_thread():
    counts = []
    thread = threading.Thread(target=lambda: counts.append(usable_processes(4)))
    thread.start()
    thread.join()
    assert counts == [1]
