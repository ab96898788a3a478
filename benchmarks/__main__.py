"""Runs the named benchmarks, or all of them. Exits 1 if one misses a target."""

import subprocess
import sys

import benchmarks

NAMES = (
    "quality",
    "quality.chats",
    "speed",
    "sensor",
    "host",
    "serve",
    "history",
    "page",
    "shuffle",
)


def main(names: list[str]) -> int:
    if not set(names) <= set(NAMES):
        sys.exit(benchmarks.__doc__)
    failed = False
    for name in names or NAMES:
        print(f"\n== {name}", flush=True)
        failed |= subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
