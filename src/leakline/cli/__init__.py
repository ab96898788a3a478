"""The command line: one file per command, registered in `app`."""

import gc
import os
import sys


def main() -> None:
    gc.set_threshold(100_000)  # millions of facts, with no cycles among them, are slow to search
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads take CPU time
    try:
        from leakline.cli.app import app  # here, so that Ctrl-C during start-up is caught too

        app(prog_name="leakline")
    except KeyboardInterrupt:
        sys.exit(130)
