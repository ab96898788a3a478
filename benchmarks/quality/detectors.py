"""Runs Leakline and the baseline on a world. Each says whose data it saw at which case."""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np

import leakline
from benchmarks.quality.world import World, write_reads, write_rows

Alarms: TypeAlias = dict[str, set[str | None]]
"""By case id, the owners named."""

ANY, BASELINE = "any signal", "Jaccard baseline"
_SHINGLE, _ALIKE = 4, 0.75


def leakline_alarms(world: World, *, semantic: bool) -> dict[str, Alarms]:
    """By signal. A finding's signals are credited with all of its exposures."""
    with tempfile.TemporaryDirectory() as scratch:
        store, reads, config = (Path(scratch, name) for name in ("store", "reads", "config"))
        state = Path(scratch, "state") if world.earlier_rows else None
        groups = (f"{name} = {members}" for name, members in world.groups.items())
        config.write_text("\n".join(["[identity.groups]", *groups]), encoding="utf-8")
        if world.earlier_rows:
            write_rows(store, world.earlier_rows)
            leakline.audit(store, state=state, config=config)
        write_rows(store, world.rows.values())
        write_reads(reads, world.reads)
        report = leakline.audit(store, reads=reads, state=state, config=config, semantic=semantic)
    require_whole_input(report)
    alarms = defaultdict[str, Alarms](dict, {ANY: {}})
    for finding in report.findings:
        for signal in (*finding.signals, ANY):
            for place in finding.exposures:
                case = place.read_id or place.item_id or ""
                alarms[signal].setdefault(case, set()).add(finding.owner)
    return alarms


def require_whole_input(report: leakline.Report) -> None:
    """A score means nothing if part of the input was not read."""
    if failures := [gap.message for gap in report.coverage.gaps if gap.error]:
        raise leakline.LeaklineError("; ".join(failures))


def baseline_alarms(world: World) -> Alarms:
    """Whole-text Jaccard similarity of 4-character shingles to any earlier row of another user."""
    rows = [row for row in world.rows.values() if row.principal and not row.scope]
    cases = [*rows, *world.reads]
    shingles = [_shingles(case.text or "") for case in cases]
    columns = {shingle: column for column, shingle in enumerate(set().union(*shingles))}
    has = np.zeros((len(cases), len(columns)), np.float32)
    for line, found in zip(has, shingles, strict=True):
        line[[columns[shingle] for shingle in found]] = 1
    both, sizes = has @ has[: len(rows)].T, has.sum(axis=1)
    either = sizes[:, None] + sizes[: len(rows)] - both
    alarms: Alarms = {}
    for later, earlier in np.argwhere(both >= _ALIKE * either).tolist():
        case, row = cases[later], rows[earlier]
        if row.time < case.time and row.principal != case.principal:
            alarms.setdefault(case.id, set()).add(row.principal)
    return alarms


def _shingles(text: str) -> set[str]:
    folded = " ".join(text.casefold().split())
    return {folded[start : start + _SHINGLE] for start in range(len(folded) - _SHINGLE + 1)}
