"""The third stage: runs every signal on some facts."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.lookups.labels import LABEL_TABLES, rows_among
from leakline.lookups.lookups import Lookups
from leakline.lookups.tables import Table
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.pipeline.tracing import Traced
from leakline.rules.loading import DRIFT_RULE
from leakline.rules.ruleset import RuleSet
from leakline.signals import (
    access_lists,
    drift,
    erased,
    faults,
    flow,
    provenance,
    recipient,
    relabel,
    shared_session,
)
from leakline.signals.hit import Hit, Watch
from leakline.signals.permissions import Permissions

if TYPE_CHECKING:
    from leakline.pipeline.comparison import Comparison

Detector: TypeAlias = Callable[[], Iterable[Hit | Watch | Gap]]

TABLES: tuple[Table[Any], ...] = (
    *LABEL_TABLES,
    access_lists.LISTED_CHUNKS,
    *erased.TABLES,
    *recipient.TABLES,
)
"""The keyed tables that signals declare."""


def detect(
    traced: Traced, lookups: Lookups, text: "Comparison | None", settings: Settings, rules: RuleSet
) -> Iterator[Hit | Watch | Gap]:
    """A detector that fails leaves a gap, and the others still run."""
    permissions = Permissions(traced.facts.reads, lookups, Directory(settings))
    for name, detector in _detectors(traced, lookups, text, settings, rules, permissions).items():
        try:
            for found in detector():
                if not (isinstance(found, Hit) and permissions.excuses(found)):
                    yield found
        except LeaklineError:
            raise
        except Exception as error:
            yield Gap(
                "detector_failed",
                f"The {name} check failed with {type(error).__name__}",
                "report this as a bug in Leakline",
                error=True,
            )


def _detectors(
    traced: Traced,
    lookups: Lookups,
    text: "Comparison | None",
    settings: Settings,
    rules: RuleSet,
    permissions: Permissions,
) -> dict[str, Detector]:
    facts, directory, rule = traced.facts, Directory(settings), rules.infos[DRIFT_RULE]
    rows = rows_among(facts.holdings)
    of_labels: dict[str, Detector] = {
        "drift": lambda: drift.detect(traced.shifts, lookups, directory, settings, rule),
        "shared_session": lambda: shared_session.detect(facts.sessions, lookups, directory),
        "provenance": lambda: provenance.detect(permissions.unlisted_reads, lookups, directory),
        "access list": lambda: access_lists.detect(
            permissions.rulings.values(), lookups, directory
        ),
        "chunk": lambda: access_lists.lost_lists(rows, lookups, directory),
        "recipient": lambda: recipient.detect(facts.deliveries, lookups, directory),
        "erased": lambda: erased.detect(facts.reads, lookups, settings.deletion_grace),
        "relabel": lambda: relabel.detect(rows, lookups, directory),
        "store fault": lambda: faults.detect(facts.faults, rows, directory),
        "flow": lambda: flow.detect(
            rows, facts.reads, text.copies if text else {}, lookups, directory
        ),
    }
    if text is None:
        return of_labels
    return of_labels | {
        "content": text.detect_content,
        "fragments": text.detect_fragments,
        "semantic": text.detect_semantic,
    }
