"""The signals of text, over one account of a batch's rows and reads."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from msgspec import structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.lookups.labels import rows_among
from leakline.lookups.lookups import Lookups
from leakline.model.coverage import Gap
from leakline.model.facts import Facts, Holding, Read
from leakline.signals import content, fragments, semantic
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, Watch
from leakline.text.accounting import Account


class Comparison:
    def __init__(self, facts: Facts, lookups: Lookups, settings: Settings, earlier: Copies) -> None:
        """`earlier` are the copies that were found in other batches."""
        self._earlier = earlier
        self._facts = facts
        self._lookups = lookups
        self._settings = settings

    def detect_content(self) -> Iterator[Hit | Watch | Gap]:
        return chain(content.detect_exact(self._exact), content.detect(self._account))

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
    def _exact(self) -> dict[Read, Holding]:
        return content.exact_reads(self._facts.reads, self._lookups, Directory(self._settings))

    @cached_property
    def _account(self) -> Account:
        facts, exact = self._facts, self._exact
        if exact:
            facts = structs.replace(
                facts, reads=[read for read in facts.reads if read not in exact]
            )
        reads = self._lookups.read_columns(facts)
        return Account(rows_among(facts.holdings), reads, self._lookups, self._settings)
