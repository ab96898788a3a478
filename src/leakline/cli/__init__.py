"""The command line: one file per command, registered in `app`."""

import gc
import os
import sys


def main() -> None:
    _tune_process()
    try:
        from leakline.cli.app import app  # here, so that Ctrl-C during start-up is caught too

        app(prog_name="leakline")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the collections that Python runs as it exits


def _tune_process() -> None:
    """Settings of the whole process, which the Python API leaves to its host."""
    gc.set_threshold(100_000)  # millions of facts, with no cycles among them, are slow to search
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads take CPU time
    # Once it has freed a block this large, glibc reuses smaller ones, such as NumPy's temporary
    # arrays, and no longer maps each afresh. That saves a quarter of a scan's page faults.
    bytes(16 << 20)
