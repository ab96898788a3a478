"""Cuts an input of any size into batches of facts that fit in memory."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import structs

from leakline.config.settings import Settings
from leakline.model.facts import Digest, Facts, Text
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.pipeline.intake import Intake, Progress
from leakline.pipeline.judge import judge
from leakline.rules.ruleset import RuleSet

BATCH_BYTES = 400_000_000
"""About how much memory judging one batch takes. A smaller input is never written to disk."""
PARTITION_BYTES = 100_000_000
"""The same for the later batches of an input that is spooled, which several processes share."""
_OBSERVATIONS_AT_ONCE = 4_000
_BATCHES_IN_A_LIMIT = 8


class Batches:
    """Yields at least one batch. `is_finished` is set before the last one is yielded.

    A process that reads beside others takes only a `share` of the usual size.
    """

    def __init__(
        self,
        observations: Iterable[Observation],
        settings: Settings,
        rules: RuleSet,
        progress: Progress | None = None,
        share: float = 1.0,
    ) -> None:
        self._most_bytes = share * BATCH_BYTES
        self._observations = iter(observations)
        self._progress = progress
        self._known: dict[Digest, Text] = {}
        self._intake = Intake(settings, rules, self._known)
        # Eviction drops a batch at a time, so a limit on facts needs batches well below it.
        limit = settings.state.max_facts if settings.state.dir else None
        self._most = max(250, limit // _BATCHES_IN_A_LIMIT) if limit else None
        self._is_spooled = settings.state.dir is None
        self.is_finished = False

    def __iter__(self) -> Iterator[Facts]:
        return self

    def __next__(self) -> Facts:
        if self.is_finished:
            raise StopIteration
        intake = self._intake
        batch, weight, first = Facts(), 0, intake.count
        size = min(_OBSERVATIONS_AT_ONCE, self._most or _OBSERVATIONS_AT_ONCE)
        while weight < self._most_bytes and intake.count - first < (self._most or float("inf")):
            before = intake.count
            more = intake.take_all(islice(self._observations, size), self._progress)
            batch.extend(structs.replace(more, texts={}))
            self._known.update(more.texts)
            weight += weigh(more)
            if intake.count - before < size:
                self.is_finished = True
                break
        batch.texts = self._known.copy()
        self._known.clear()
        if self._is_spooled:
            self._most_bytes = min(self._most_bytes, PARTITION_BYTES)
        return batch


def is_full(facts: Facts) -> bool:
    return weigh(facts) >= BATCH_BYTES


def weigh(facts: Facts) -> int:
    """About how many bytes these facts take while they are judged."""
    passages = sum([len(span.passages) for span in facts.spans])
    words = sum([len(text.words) + len(text.plain) // 4 for text in facts.texts.values()])
    others = len(facts.holdings) + len(facts.reads) + len(facts.sessions)
    return 600 * len(facts.spans) + 150 * passages + 900 * others + 10 * words


def judge_batches(batches: Batches, settings: Settings, rules: RuleSet) -> Report:
    """Without a state, an input that is one batch needs no store."""
    # The modules for a store are slow to import.
    if settings.state.dir:
        from leakline.pipeline.runs import judge_on_store

        return judge_on_store(batches, settings, rules)
    read = [next(batches)]
    if batches.is_finished:
        return judge(read.pop(), settings, rules)
    from leakline.pipeline.spool import Spool, partitions
    from leakline.pipeline.spooled_run import judge_spooled

    return judge_spooled(Spool(partitions(_starting_with(read, batches))), settings, rules)


def _starting_with(read: list[Facts], batches: Batches) -> Iterator[Facts]:
    """Empties `read`, so that nothing keeps a batch in memory once it has been used."""
    while read:
        yield read.pop(0)
    yield from batches
