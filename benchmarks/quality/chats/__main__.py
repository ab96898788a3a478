"""Scans each corpus and prints a table for it, and one for all of them."""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import leakline
from benchmarks import traffic
from benchmarks.quality import chats
from benchmarks.quality.chats.corpora import CorpusError, generated_corpus, read_corpus
from benchmarks.quality.chats.planting import KINDS, Request, plant
from benchmarks.quality.chats.traces import trace, trace_id
from benchmarks.quality.detectors import Alarms, require_whole_input
from benchmarks.quality.scoring import Score, score, table
from benchmarks.quality.world import Case

_GENERATED_USERS = 600


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.quality.chats",
        description=chats.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("corpora", nargs="*", type=Path, metavar="CORPUS")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--semantic", action="store_true")
    parser.add_argument("--mistakes", action="store_true", help="list misses and false alarms")
    options = parser.parse_args(arguments)
    try:
        for line in _tables(options.corpora, options.seed, options.semantic, options.mistakes):
            print(line)
    except (CorpusError, leakline.LeaklineError) as error:
        sys.exit(str(error))


def _tables(paths: list[Path], seed: int, semantic: bool, mistakes: bool) -> Iterator[str]:
    corpora = [(path.name, read_corpus(path)) for path in paths]
    totals = defaultdict[str, Score](Score)
    yield f"Seed {seed}. The false alarms of a kind are those on its innocent twins."
    for name, conversations in corpora or [("generated", generated_corpus(seed, _GENERATED_USERS))]:
        requests = list(plant(conversations, seed))
        cases = [
            Case(trace_id(number), each.kind, each.user, each.planted, number, each.victim)
            for number, each in enumerate(requests)
        ]
        report = _scan(requests, semantic)
        alarms: Alarms = {}
        for finding in report.findings:
            for place in finding.exposures:
                alarms.setdefault(place.trace_id or "", set()).add(finding.owner)
        scores = {kind: score((c for c in cases if c.kind == kind), alarms) for kind in KINDS}
        scores["all"] = score(cases, alarms)
        yield from table(name, scores)
        if mistakes:
            yield from _mistakes(requests, report)
        for kind, result in scores.items():
            totals[kind] += result
    if len(corpora) > 1:
        yield from table("all corpora", totals)


def _scan(requests: Sequence[Request], semantic: bool) -> leakline.Report:
    with tempfile.TemporaryDirectory() as scratch:
        traces, config = Path(scratch, "traces.jsonl"), Path(scratch, "defaults.toml")
        traffic.write(traces, (trace(number, each) for number, each in enumerate(requests)))
        config.touch()  # so that a leakline.toml in the working directory is not read
        report = leakline.scan(traces, config=config, semantic=semantic)
    require_whole_input(report)
    return report


def _mistakes(requests: Sequence[Request], report: leakline.Report) -> Iterator[str]:
    findings = defaultdict[str | None, list[leakline.Finding]](list)
    for finding in report.findings:
        for exposed in {place.trace_id for place in finding.exposures}:
            findings[exposed].append(finding)
    for number, request in enumerate(requests):
        found = findings[trace_id(number)]
        where = request.kind + (f", in the {request.memory_place}" if request.memories else "")
        text = request.planted or f"{request.turn.question} -> {request.turn.answer}"
        if request.victim and all(finding.owner != request.victim for finding in found):
            yield f"missed       request {number} ({where}): {text!r}"
        for finding in found:
            if not request.victim or finding.owner != request.victim:
                mistake = "wrong owner" if request.victim else "false alarm"
                yield f"{mistake}  request {number} ({where}): {finding.message}: {text!r}"


if __name__ == "__main__":
    main()
