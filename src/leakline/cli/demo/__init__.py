"""`leakline demo`, and the files that it runs on."""

from contextlib import chdir
from pathlib import Path
from typing import TextIO

import click
from msgspec import structs

from leakline.cli.output import check_output, is_stdout, opened
from leakline.config.settings import Settings
from leakline.model.coverage import Coverage
from leakline.model.findings import SEVERITIES
from leakline.model.report import Report, verdict
from leakline.report.phrases import printable
from leakline.report.writers import write

_FOLDER = Path(__file__).parent
_ASSISTANT, _DESK = "assistant.jsonl.gz", "traces.jsonl.gz"
_STORE, _READS = "memories.jsonl", "reads.jsonl"

_SCAN = f"""\
1. Traces

Two LangGraph apps were recorded with OpenInference. Every request succeeded, despite three bugs:

- A travel assistant keeps the last user's memories in its prompt if the next user has none.
- It also caches answers by the question alone.
- A support desk takes the current user from a variable that all requests share.

The first two leave every id right. Each bug is reported as one incident.

$ leakline scan {_ASSISTANT} {_DESK}
"""
_AUDIT = f"""
2. A memory store

A nightly job merges similar memories, and has folded one user's into another's. The new row is
labelled as the reader's own, so every id is right and a filter on the owner lets it through.

$ leakline audit {_STORE} --reads {_READS}
"""


@click.command()
@click.option(
    "--output",
    default="leakline-demo.html",
    show_default=True,
    metavar="FILE",
    help="Where to write the HTML report.",
)
def demo(output: str) -> None:
    """See four bugs found and explained, offline."""
    from leakline.api import run_audit, run_scan

    check_output(output, [_FOLDER])
    # The user's own settings are left out: they could hide the leaks or store them as real.
    with chdir(_FOLDER):
        scanned = run_scan([_ASSISTANT, _DESK], [], Settings())
        audited = run_audit([_STORE], _READS, None, None, Settings())
    with opened(output) as out:
        write(_joined(scanned, audited), "html", out)
    if not is_stdout(output):
        with opened(None) as out:
            _explain(scanned, audited, Path(output), out)


def _explain(scanned: Report, audited: Report, page: Path, out: TextIO) -> None:
    for story, report in ((_SCAN, scanned), (_AUDIT, audited)):
        print(story, file=out)
        write(report, "text", out)
    print(f"\nAll of this is in {printable(str(page))}. Open it in a browser:", file=out)
    print(f"  {page.absolute().as_uri()}", file=out)
    print("Then try your own traces: leakline inspect FILE, and leakline scan FILE", file=out)


def _joined(scanned: Report, audited: Report) -> Report:
    """The two examples share no principal, so their counts and gaps simply add up."""
    first, second = (structs.asdict(report.coverage) for report in (scanned, audited))
    sums = {name: first[name] + second[name] for name in first.keys() - {"complete", "latest"}}
    coverage = Coverage(
        **sums,
        complete=min(first["complete"], second["complete"]),
        latest=max(filter(None, (first["latest"], second["latest"])), default=None),
    )
    findings = sorted(
        scanned.findings + audited.findings, key=lambda f: SEVERITIES.index(f.severity)
    )
    return structs.replace(
        scanned,
        verdict=verdict(bool(findings), coverage),
        findings=tuple(findings),
        notes=scanned.notes + audited.notes,
        coverage=coverage,
    )
