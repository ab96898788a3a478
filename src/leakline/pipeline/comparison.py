"""The detectors of text, and the steps that they share. Each step is worked out once.

A cluster makes a comparison for each partition. It pools the steps that say "pooled" over all
partitions, and assigns the result in place of a partition's own.
"""

from collections.abc import Iterator
from functools import cached_property

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.ledger.ledger import Ledger, rows_among
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.signals import content, cuts, fragments, matching
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit
from leakline.signals.matching import Match
from leakline.signals.showings import Showing, showings


class Comparison:
    def __init__(self, facts: Facts, ledger: Ledger, settings: Settings) -> None:
        self._facts = facts
        self._ledger = ledger
        self._settings = settings
        self._directory = Directory(settings)

    def detect_content(self) -> Iterator[Hit]:
        return content.detect(self.evident, self._ledger)

    def detect_fragments(self) -> Iterator[Hit]:
        yield from fragments.detect(self.pieces, self.assemblies, self._ledger, self._directory)
        yield from cuts.detect(self.scraps, self.cut_identifiers, self._ledger, self._directory)

    def detect_semantic(self) -> Iterator[Hit | Gap]:
        if self._settings.semantic:
            from leakline.signals import semantic

            yield from semantic.detect(
                self._facts,
                self.showings,
                self.evident,
                self._ledger,
                self._directory,
                self._settings.semantic_model,
            )

    @cached_property
    def showings(self) -> list[Showing]:
        """Pooled: when each text was first shown to each reader."""
        return list(showings(rows_among(self._facts.holdings), self._facts.reads, self._ledger))

    @cached_property
    def matches(self) -> list[Match]:
        return list(matching.find(self.showings, self._ledger, self._directory))

    @cached_property
    def evident(self) -> list[Match]:
        return content.evident(self.matches, self._settings.similarity_threshold)

    @cached_property
    def copies(self) -> Copies:
        """Pooled."""
        return content.copies(self.evident, self._ledger)

    @cached_property
    def suspected(self) -> fragments.Suspected:
        """Pooled."""
        return fragments.suspected(self.matches, self._directory)

    @cached_property
    def pieces(self) -> list[Match]:
        return fragments.pieces(
            self.matches, self.showings, self.suspected, self._ledger, self._directory
        )

    @cached_property
    def assemblies(self) -> fragments.Assemblies:
        """Pooled."""
        return fragments.assembled(self.pieces, self._directory)

    @cached_property
    def scraps(self) -> list[tuple[cuts.Scrap, Showing]]:
        return list(cuts.scraps(self.showings, self._directory))

    @cached_property
    def cut_identifiers(self) -> cuts.Cuts:
        """Pooled."""
        ordered = sorted({scrap for scrap, _ in self.scraps})
        return cuts.find([*cuts.joins(ordered)], self._ledger)
