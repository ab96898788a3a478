"""The signals of text, over one account of a batch's rows and reads."""

from collections.abc import Iterator
from functools import cached_property

from leakline.config.settings import Settings
from leakline.ledger.labels import rows_among
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.signals import content, fragments, semantic
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, Watch
from leakline.text.accounting import Account
from leakline.text.lookups import TextLookups


class Comparison:
    def __init__(
        self, facts: Facts, lookups: TextLookups, settings: Settings, earlier: Copies
    ) -> None:
        """`earlier` are the copies that were found in other batches."""
        self._earlier = earlier
        self._facts = facts
        self._lookups = lookups
        self._settings = settings

    def detect_content(self) -> Iterator[Hit | Watch | Gap]:
        return content.detect(self._account)

    def detect_fragments(self) -> Iterator[Hit]:
        return fragments.detect(self._account)

    def detect_semantic(self) -> Iterator[Hit | Gap]:
        return semantic.detect(self._account)

    @property
    def copies(self) -> Copies:
        return self._earlier | self.new_copies

    @cached_property
    def new_copies(self) -> Copies:
        return content.copies(self._account)

    @cached_property
    def _account(self) -> Account:
        facts = self._facts
        return Account(rows_among(facts.holdings), facts.reads, self._lookups, self._settings)
