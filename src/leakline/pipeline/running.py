"""Judges a stream batch by batch, at a cost that follows the batch and not the past."""

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.ledger.ledger import Ledger
from leakline.model.facts import Facts
from leakline.model.report import Report
from leakline.pipeline.judge import conclude
from leakline.pipeline.tracing import Traces
from leakline.rules.ruleset import RuleSet


class RunningJudge:
    """Not thread-safe."""

    def __init__(self, settings: Settings, rules: RuleSet) -> None:
        self._settings = settings
        self._rules = rules
        self._ledger = Ledger(Directory(settings))

    def add(self, facts: Facts) -> Report:
        """Reports on `facts` alone, in the light of all that came before.

        Earlier facts are not judged again, so what only hindsight shows waits for `settle`:
        pieces spread over batches, and an owner who turns up after the leak.
        """
        traces = Traces(facts.spans, self._settings, self._rules)
        traced = traces.traced(beside=facts)
        self._ledger.add(traced.facts, traced.callers)
        return conclude(traced, traces.trees, self._ledger, self._settings, self._rules)

    def settle(self, facts: Facts) -> Report:
        """Forgets everything else, and reports on `facts` as a batch run would."""
        self._ledger = Ledger(Directory(self._settings))
        return self.add(facts)
