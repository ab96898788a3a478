"""A process that submits leaking traces, and prints the number of each that was acknowledged."""

import os
import sys

from leakline.pipeline.monitor import Monitor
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


if __name__ == "__main__":
    {"load": load, "fork": fork}[sys.argv[1]](*sys.argv[2:])
