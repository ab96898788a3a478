"""A process that submits leaking traces, and prints the number of each that was acknowledged."""

import os
import random
import signal
import sys
import time
from itertools import count

from leakline.pipeline.erasure import forget
from leakline.pipeline.monitor import Monitor
from leakline.storage import spill_file
from leakline.storage.database import Database
from tests.storage.make_fixture import SETTINGS
from tests.storage.world import facts_of, feed, rules, settings_for, turn


def leak(number):
    return turn(number, f"user{number}", runs_as="mallory")


def load(directory, first):
    monitor = Monitor(settings_for(directory), rules())
    monitor.start()
    monitor.report()
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(int(first), int(first) + 30):
        monitor.submit(facts_of(*leak(number)))
        print(number, flush=True)
        monitor.step()


def fork(directory):
    """The parent lets go of the state while its child still writes, and the child just exits."""
    parent = Monitor(settings_for(directory), rules())
    feed(parent, *leak(1))
    (opened, has_opened), (closed, has_closed) = os.pipe(), os.pipe()
    if os.fork() == 0:
        child = Monitor(settings_for(directory), rules())
        feed(child, *leak(2))
        os.write(has_opened, b".")
        os.read(closed, 1)
        feed(child, *leak(3))
        os._exit(0)
    os.close(has_opened)
    os.read(opened, 1)
    feed(parent, *leak(4))
    parent.close()
    os.write(has_closed, b".")
    os.wait()


def crash(directory, kills):
    """Kills one child after another, each at a random moment of its work."""
    chance = random.Random(1)
    spill_file._LARGEST_IN_MEMORY = 2000  # so that small parts are files too
    facts_of(*leak(0))  # the children then have nothing left to import
    for attempt in range(int(kills)):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            churn(directory, 1000 * (attempt + 1), writer)
        os.close(writer)
        if attempt % 4:  # the others die while they open or migrate the state
            assert os.read(reader, 1)
        time.sleep(chance.random() / (3 if attempt % 4 else 20))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "it ended by itself"
        os.close(reader)


def churn(directory, first, started):
    """Span trees expire at once, so it keeps merging, evicting and erasing as it ingests."""
    settings = settings_for(directory, **SETTINGS, state__trace_days=1e-6)
    monitor = Monitor(settings, rules())
    for number in count(first, 2):
        monitor.submit(facts_of(*leak(number), *turn(number + 1, "bystander")))
        os.write(1, b"%d\n" % number)
        monitor.step()
        assert not monitor.counters().judging_failures_total
        os.write(started, b".")
        if number % 14 == 0:
            with Database(settings.state) as database:
                forget(database, settings, "bystander")


if __name__ == "__main__":
    {"load": load, "fork": fork, "crash": crash}[sys.argv[1]](*sys.argv[2:])
