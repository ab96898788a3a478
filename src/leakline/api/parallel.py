"""Shares a large scan among processes. Each runs the first two stages on a stretch of the input.

A trace whose spans fall to several processes is handed to this one, so the findings are those of
a single process. If the input turns out not to fit in memory, the others only read, and this one
appends their batches to a temporary store.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path

from leakline.api import sources
from leakline.api.worker import Assignment, Worker
from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.facts import Facts
from leakline.model.observations import Observation, RawSpan
from leakline.model.report import Report
from leakline.pipeline.batching import Batches, starting_with
from leakline.pipeline.intake import Progress
from leakline.pipeline.judge import conclude
from leakline.pipeline.tracing import Traces
from leakline.rules.loading import load_rules
from leakline.rules.ruleset import RuleSet
from leakline.sources.files.parts import Part, can_split, split
from leakline.sources.traces.chains import Tree

_BYTES_PER_WORKER = 32 << 20
"""With less to read, a process takes longer to start than it saves."""
_CONTENT_COST = 3
"""Reading content takes about this many times as long as reading only ids."""
_MOST_WORKERS = 8
_PIECES_PER_SHARE = 64
_POSITIONS_PER_WORKER = 1 << 33


def worker_count(paths: Sequence[str], settings: Settings) -> int:
    """A pipe can be read only here, and a run with state must see every span."""
    if settings.state.dir or not all(Path(path).is_file() for path in paths):
        return 1
    if settings.workers:
        return settings.workers
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS, sum(map(_size, paths)) // _BYTES_PER_WORKER)


def scan(
    paths: Sequence[str],
    named: Sequence[str],
    rows: Iterable[Observation],
    processes: int,
    settings: Settings,
    progress: Progress | None,
) -> Report:

    from leakline.sources.traces.formats import Sequels

    rules = load_rules(settings.rules)
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker()) for _ in range(processes - 1)]
        own, *others = _stretches(paths, processes, content=settings.content)
        share = min(1.0, 2 / processes)
        for number, (worker, inputs) in enumerate(zip(workers, others, strict=True), 1):
            position = number * _POSITIONS_PER_WORKER
            worker.send(Assignment(inputs, named, position, settings, rules, share))
        observations = chain(rows, sources.traces_in(own, named, sequels := Sequels()))
        batches = Batches(observations, settings, rules, progress, share)
        read = [next(batches)]
        finished = [batches.is_finished, *(worker.receive() for worker in workers)]
        for worker in workers:
            worker.send(all(finished))

        def missing_pages() -> list[Gap]:
            for worker in workers:
                sequels.update(worker.receive())
            return [*sequels.missing()]

        if not all(finished):
            streams = [starting_with(read, batches), *(worker.batches() for worker in workers)]
            return _scan_on_store(streams, missing_pages, settings, rules)

        facts = read.pop()
        facts.gaps += missing_pages()
        traces = Traces(facts.spans, settings, rules)
        holders = Counter(chain(traces.spans, *(worker.receive() for worker in workers)))
        divided = {trace_id for trace_id, count in holders.items() if count > 1}
        for worker in workers:
            worker.send(divided)
            traces.add(worker.receive())
        traced = traces.traced(beside=facts)
        for worker in workers:
            traced.extend(worker.receive())

        def trees_of(trace_ids: set[str]) -> dict[str, Tree]:
            for worker in workers:
                worker.send(trace_ids)
                traces.add(worker.receive())
            return traces.trees(trace_ids)

        return conclude(traced, trees_of, settings, rules)


def _scan_on_store(
    streams: list[Iterator[Facts]],
    last_gaps: Callable[[], list[Gap]],
    settings: Settings,
    rules: RuleSet,
) -> Report:
    """Takes a batch from each process in turn, while the others read their next."""
    from leakline.pipeline.runs import Run, with_run  # slow to import

    def work(run: Run) -> None:
        turns = deque((stream, n * _POSITIONS_PER_WORKER) for n, stream in enumerate(streams))
        while turns:
            stream, run.ingestor.position = turns.popleft()
            for facts in islice(stream, 1):
                run.append(facts)
                turns.append((stream, run.ingestor.position))
                del facts
        run.append(Facts(gaps=last_gaps()))
        run.evaluate()

    return with_run(work, settings, rules)


def _stretches(paths: Sequence[str], count: int, *, content: bool) -> list[list[str | Part]]:
    """The input in order, cut into `count` stretches. The first is longer by what this process
    reads while the others start."""
    total = sum(map(_size, paths))
    head_start = min(_BYTES_PER_WORKER // (_CONTENT_COST if content else 1), total // (2 * count))
    share = (total - head_start) // count + 1
    stretches: list[list[str | Part]] = [[] for _ in range(count)]
    done = -head_start
    for piece in _pieces(paths, share):
        size = piece.end - piece.start if isinstance(piece, Part) else _size(piece)
        stretch = stretches[min(count - 1, max(0, done + size // 2) // share)]
        match stretch, piece:
            case [*_, Part(path, start, end)], Part() if (piece.path, piece.start) == (path, end):
                stretch[-1] = Part(path, start, piece.end)
            case _:
                stretch.append(piece)
        done += size
    return stretches


def _pieces(paths: Sequence[str], share: int) -> Iterator[str | Part]:
    for path in paths:
        if _size(path) > share // 2 and _is_lines_of_spans(path):
            yield from split(path, share // _PIECES_PER_SHARE + 1)
        else:
            yield path


def _is_lines_of_spans(path: str) -> bool:
    from leakline.sources.traces.formats import read_traces

    with suppress(LeaklineError):  # whoever reads the whole file will report it
        return can_split(path) and isinstance(next(read_traces(path), None), RawSpan)
    return False


def _size(path: str) -> int:
    with suppress(OSError):
        return Path(path).stat().st_size
    return 0
