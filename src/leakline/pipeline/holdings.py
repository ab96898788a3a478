"""Lists the holdings in a state, for the few questions that no key can answer."""

from collections.abc import Collection, Iterator

from leakline.config.settings import Settings
from leakline.model.facts import Facts, Holding
from leakline.pipeline.maintenance import RUN_FILES
from leakline.storage import log
from leakline.storage.database import Database
from leakline.storage.lookups import ORIGINS, StoredLookups, section_of
from leakline.storage.packing import unpack
from leakline.storage.store import Store
from leakline.text.postings import text_code

_ROWS = "facts.holdings"


def rows_from(database: Database, sources: Collection[str]) -> Iterator[Holding]:
    """Every stored version of the rows of these stores, and every deletion in them."""
    found = _holdings_naming(sources, _opened(database), _ROWS)
    return (holding for holding in found if holding.source in sources)


def holdings_of(database: Database, settings: Settings, principal: str) -> Facts:
    """The principal's rows and what they typed, with the fingerprints of their texts."""
    log.keep_to(database, settings.boundary)
    with database.reading():  # what a server or a sensor has not judged yet
        pending = [*log.read(database, log.oldest(database, -1))]
    store, facts = _opened(database), Facts()
    found = [holding for batch in pending for holding in batch.holdings]
    for section in (_ROWS, section_of(ORIGINS)):
        found += _holdings_naming([principal], store, section)
    facts.holdings = [*dict.fromkeys(each for each in found if each.principal == principal)]
    digests = {holding.text for holding in facts.holdings if holding.text}
    stored = StoredLookups(store, lambda _: {}, {}).texts([*map(text_code, digests)])
    texts = (*stored.values(), *(text for batch in pending for text in batch.texts.values()))
    facts.texts = {text.digest: text for text in texts if text.digest in digests}
    return facts


def _opened(database: Database) -> Store:
    """The committed parts. Nothing is written through it."""
    store = Store(database, RUN_FILES)
    store.refresh()
    return store


def _holdings_naming(names: Collection[str], store: Store, section: str) -> Iterator[Holding]:
    """Only the records that have one of the names among their bytes are decoded."""
    marks = [name.encode(errors="backslashreplace") for name in names]
    with store.database.explaining():
        for part in store.having(section):
            for record in part.reader.records(section, part.reader.live_numbers(section)):
                if any(mark in record for mark in marks):
                    yield unpack(record, Holding)
