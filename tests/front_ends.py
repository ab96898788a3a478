"""The same observations through each way of judging them. All must give the same findings."""

import random
from unittest import mock

from msgspec import structs

from leakline.api import runs
from leakline.model.observations import RawSpan, Row
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.pipeline.runs import judge_on_store
from leakline.pipeline.spool import Spool, partitions
from leakline.pipeline.spooled_run import judge_spooled
from leakline.rules.loading import load_rules
from leakline.storage.findings import with_excerpt


def through_every_front_end(call, *arguments, **options):
    """The report of `leakline.scan` or `audit`, once a store and a monitor have agreed with it."""
    inputs = []

    def remember(observations, settings, *more, run=runs._run, **named):
        inputs.append((kept := [*observations], settings))
        return run(kept, settings, *more, **named)

    with mock.patch.object(runs, "_run", remember):
        report = call(*arguments, **options)
    if inputs and options.keys().isdisjoint({"state", "semantic", "principal"}):
        [(observations, settings)] = inputs
        pieces = shuffled_pieces(observations, random.Random(len(observations)), 3)
        assert outline(spooled(pieces, settings)) == outline(report)
        assert outline(monitored(pieces, settings)) == outline(report)
    return report


def shuffled_pieces(observations, chance, count):
    """A store's rows stay together, as one reading of it. Spans without times keep their order."""
    undated = any(isinstance(each, RawSpan) and each.start is None for each in observations)
    if undated:
        return [observations]
    pieces, with_rows = [[] for _ in range(count)], chance.randrange(count)
    for each in observations:
        pieces[with_rows if isinstance(each, Row) else chance.randrange(count)].append(each)
    return pieces


def batches_of(pieces, settings):
    rules = load_rules(settings.rules)
    return [Intake(settings, rules).take_all(piece) for piece in pieces], rules


def in_batches(pieces, settings):
    """As a run with a state does with an input that is too large for memory."""
    batches, rules = batches_of(pieces, settings)
    return judge_on_store(batches, settings, rules)


def spooled(pieces, settings):
    """As a run without a state does."""
    batches, rules = batches_of(pieces, settings)
    return judge_spooled(Spool(partitions(batches)), structs.replace(settings, workers=1), rules)


def monitored(pieces, settings):
    """Each piece is judged in full before the next arrives, even traces that lack their root."""
    batches, rules = batches_of(pieces, settings)
    monitor = Monitor(settings, rules)
    try:
        for facts in batches:
            monitor.submit(facts)
            report = monitor.report(flush=True)
    finally:
        monitor.close()
    return report


def outline(report):
    """All but the excerpts, which a state does not keep, and the order of the gaps."""
    groups = report.findings, report.notes, report.suppressed
    bare = [[structs.replace(with_excerpt(f, ""), decision=None) for f in some] for some in groups]
    counts = report.coverage.spans, report.coverage.items, report.coverage.reads
    return bare, report.verdict, counts, report.coverage.principals
