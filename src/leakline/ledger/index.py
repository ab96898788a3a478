"""The ledger's index of text: turns holdings and reads into claims, and keeps them in layers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from leakline.config.directory import Directory
from leakline.ledger.claims import EVERYONE, NAMED, NOBODY, PRESUMED, STORED, TYPED, code
from leakline.ledger.items import Items
from leakline.ledger.texts import Census, Claim, TextLedger, text_code
from leakline.model.facts import Digest, Facts, Holding, Text
from leakline.text.letters import Keys
from leakline.text.times import held_since, served_at

_TITLES = {
    "row": STORED,
    "deletion": STORED,
    "write": STORED,
    "typed": TYPED,
    "record": NAMED,
    "recalled": PRESUMED,
}


class TextIndex:
    def __init__(self, texts: Mapping[Digest, Text], items: Items, directory: Directory) -> None:
        self._texts = texts
        self._items = items
        self._directory = directory
        self.origins: dict[int, Holding] = {}
        """By `origin_code`, a principal's earliest holding of a text."""
        self.typed: dict[tuple[Digest | None, str | None], bool] = {}
        """A text and who typed it. With None for a principal: that anyone did."""
        self.layers: list[TextLedger] = []
        self.public_families: list[int] = []
        self._censuses: list[Census] = []

    def add_typists(self, holdings: Iterable[Holding]) -> None:
        for holding in holdings:
            if holding.basis == "typed":
                self.typed[holding.text, holding.principal] = self.typed[holding.text, None] = True

    def add(self, facts: Facts) -> None:
        """The texts, items and typists of `facts` must be known already."""
        held, loose = self._held(chain(facts.holdings, self._recalled(facts)))
        layer = TextLedger.of(held, self._served(facts, loose))
        del held  # it is as large as the layer, and the census needs room
        # Layers of like size are merged, so a small batch costs little however much is known.
        while self.layers and _size(self.layers[-1]) <= 4 * _size(layer):
            layer = TextLedger.merge([self.layers.pop(), layer])
            self._censuses.pop()
        self.layers.append(layer)
        self._censuses.append(layer.census())
        self.public_families = sum(self._censuses, Census(Counter(), Counter())).public()

    def covering(self, keys: Keys) -> TextLedger:
        """The ledger of text, complete for these fingerprints."""
        if len(self.layers) == 1:
            return self.layers[0]
        return TextLedger.merge([layer.select(keys) for layer in self.layers])

    def held(self, who: int, text: Text, by: int) -> bool:
        """Whether a principal is known to have held this very text by some time."""
        return self.title(who, text, by) > PRESUMED

    def title(self, who: int, text: Text, by: int) -> int:
        holding = self.origins.get(origin_code(who, text))
        return _TITLES[holding.basis] if holding and held_since(holding) <= by else PRESUMED

    def holder(self, holding: Holding) -> int:
        """The code of whom a holding gives its text to."""
        if self._directory.is_shared(holding.scope, holding.principal):
            return EVERYONE
        if holding.principal is None or self._directory.is_service(holding.principal):
            return NOBODY
        return code(holding.principal)

    def _recalled(self, facts: Facts) -> Iterator[Holding]:
        """Sampling loses turns, but the next prompt repeats them. A message that nobody was seen
        to type, right after one that the reader typed, is presumably the reader's too."""
        typed = self.typed
        for read in facts.reads:
            if (
                read.follows
                and (read.text, None) not in typed
                and (read.follows, read.principal) in typed
            ):
                yield Holding(
                    read.source,
                    read.principal,
                    "recalled",
                    read.time,
                    text=read.text,
                    session_id=read.session_id,
                    trace_id=read.trace_id,
                    span_id=read.span_id,
                )

    def _held(self, holdings: Iterable[Holding]) -> tuple[list[Claim], list[Holding]]:
        """The claims that no earlier one repeats, and the holdings that are nobody's."""
        claims, loose = [], []
        holders: dict[tuple[str | None, str | None], int] = {}
        for holding in holdings:
            text = self._texts.get(holding.text or b"")
            if text is None or self._inherited(holding):
                continue
            label = holding.principal, holding.scope
            if (who := holders.get(label)) is None:
                who = holders[label] = self.holder(holding)
            if who == NOBODY:
                loose.append(holding)
                continue
            key = origin_code(who, text)
            first = self.origins.setdefault(key, holding)
            if first is holding or earliest(first, holding) is holding:
                self.origins[key] = holding
                claims.append(Claim(who, held_since(holding), text, _TITLES[holding.basis]))
        return claims, loose

    def _served(self, facts: Facts, loose: list[Holding]) -> list[Claim]:
        """A row with no owner is in circulation, like a text that was served."""
        times: dict[tuple[int, Digest], int] = {}
        reads = ((code(r.principal), r.text, served_at(r)) for r in facts.reads if r.principal)
        rows = ((NOBODY, row.text, held_since(row)) for row in loose)
        for who, digest, time in chain(reads, rows):
            if digest is not None and time < times.setdefault((who, digest), time):
                times[who, digest] = time
        return [
            Claim(who, time, text)
            for (who, digest), time in times.items()
            if (text := self._texts.get(digest))
        ]

    def _inherited(self, row: Holding) -> bool:
        """A row that changed hands does not make its old text the new owner's."""
        firsts = self._items.first_versions(row)
        return bool(firsts) and any(first.text == row.text for first in firsts)


def origin_code(who: int, text: Text) -> int:
    """One number for a principal and a text. `claims.origin_codes` gives it for claimants."""
    return who ^ text_code(text)


def earliest(one: Holding, other: Holding) -> Holding:
    return min(one, other, key=_precedence)


def _precedence(holding: Holding) -> tuple[int, int, str, str, str]:
    ids = holding.item_id or "", holding.trace_id or "", holding.span_id or ""
    return held_since(holding), -_TITLES[holding.basis], *ids


def _size(layer: TextLedger) -> int:
    return len(layer.held.keys) + len(layer.served.keys)
