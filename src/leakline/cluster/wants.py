"""What a partition's detectors will look up, round by round.

A detector that looks up something new in the ledger needs a line here.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from leakline.cluster.fingerprints import Wanted
from leakline.cluster.tables import Key
from leakline.cluster.view import View
from leakline.ledger.claims import code
from leakline.ledger.index import origin_code
from leakline.ledger.keys import Columns
from leakline.ledger.ledger import rows_among
from leakline.model.facts import Holding
from leakline.signals import cuts
from leakline.signals.nominating import ballots
from leakline.text.fingerprints import WORD


def named(view: View) -> Iterator[Key]:
    """All that the partition's own facts name."""
    facts = view.traced.facts
    yield from _behind(facts.holdings)
    yield from (("item", row.item_id) for row in rows_among(facts.holdings))
    for read in facts.reads:
        yield from (("principal", read.principal), ("principal", read.named_owner))
        yield from (("item", read.item_id), ("text", read.text))
        yield "served", (read.principal, read.text)
        if read.follows:
            yield from (("typed", (read.text, None)), ("typed", (read.follows, read.principal)))
    yield from (("session", use.session_id) for use in facts.sessions)
    for shift in view.traced.shifts:
        for name in (shift.caller, shift.drift.observed):
            yield from (("principal", name), ("session", name))


def readers_holdings(view: View) -> Iterator[Key]:
    texts = view.ledger.texts
    for read in view.traced.facts.reads:
        if read.principal and (text := texts.get(read.text or b"")):
            yield "origin", origin_code(code(read.principal), text)


def fingerprints(view: View) -> Wanted:
    shown = Columns([showing.claim.text for showing in view.text.showings]).keys
    return np.concatenate([shown, cuts.keys_of(view.joins)]), np.empty(0, np.uint32)


def nominees(view: View) -> Iterator[Key]:
    for ballot in ballots(view.text.showings, view.ledger):
        yield from (
            ("origin", found[1]) for found in chain(ballot.identifiers(), ballot.nominees())
        )


def origins_texts(view: View) -> Iterator[Key]:
    return _behind(view.ledger.index.origins.values())


def rarities(view: View) -> Wanted:
    words = b"".join(text.words for text in view.ledger.texts.values())
    return np.empty(0, np.uint64), np.frombuffer(words, WORD)["hash"]


def suspicions(view: View) -> Iterator[Key]:
    """Each answer may name more, such as the rows that a row was made from."""
    ledger, pooled = view.ledger, view.pooled
    for reader in {showing.reader for showing in view.text.showings if showing.reader}:
        yield "cuts", reader
        yield from (("suspected", audience) for audience in view.directory.audiences(reader))
    yield from (("made", (read.principal, read.text)) for read in view.traced.facts.reads)
    upstream = {read.item_id for read in view.traced.facts.reads}
    for item_id in upstream.union(ledger.derived, *pooled["made"].values()):
        yield from (("item", item_id), ("copies", item_id))
    for pairs in pooled["cuts"].values():
        yield from (("origin", origin) for _, origins in pairs for origin in origins)
    copied = (origins for copies in pooled["copies"].values() for origins in copies.values())
    yield from _behind(
        chain(
            ledger.index.origins.values(),
            *ledger.items.versions.values(),
            *pooled["suspected"].values(),
            *copied,
        )
    )


def assemblies(view: View) -> Iterator[Key]:
    return (("assembly", key) for key in view.text.assemblies)


def _behind(holdings: Iterable[Holding]) -> Iterator[Key]:
    for holding in holdings:
        yield from (("principal", holding.principal), ("principal", holding.writer))
        yield "text", holding.text
