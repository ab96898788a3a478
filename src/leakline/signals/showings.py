"""What the detectors of text work on: each distinct text before each principal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from leakline.ledger.claims import NAMED, NOBODY, PRESUMED, code
from leakline.ledger.index import origin_code
from leakline.ledger.ledger import Ledger
from leakline.ledger.texts import Claim
from leakline.model.facts import Digest, Holding, Read
from leakline.text.times import held_since, served_at


class Showing(Struct, frozen=True, gc=False, eq=False):
    """One text before one principal, with every read or row that put it there.

    Its claim has the title that this gives the reader, which for a mere read is next to none.
    """

    reader: str | None
    claim: Claim
    is_row: bool
    facts: Sequence[Read] | Sequence[Holding]
    first_id: str
    """The id of the row, or of the earliest read."""

    @property
    def is_own(self) -> bool:
        """It is the reader's row, or a record that names the reader."""
        return self.claim.title > PRESUMED


def showings(rows: Iterable[Holding], reads: Iterable[Read], ledger: Ledger) -> Iterator[Showing]:
    texts, title_to = ledger.texts, ledger.index.title
    for row in rows:
        if text := texts.get(row.text or b""):
            claim = Claim(code(row.principal) if row.principal else NOBODY, held_since(row), text)
            yield Showing(row.principal, claim, True, (row,), row.item_id or "")
    repeats = defaultdict[tuple[str, Digest, int], list[Read]](list)
    for read in reads:
        text, reader = texts.get(read.text or b""), read.principal
        if text and reader:
            title = title_to(code(reader), text, served_at(read))
            # That a record names its reader is the word of the path that served it.
            if title == PRESUMED or (title == NAMED and read.named_owner == reader):
                repeats[reader, text.digest, title].append(read)
    for (reader, digest, title), same in repeats.items():
        time, _, first_id = min(map(serving_order, same))
        if title == NAMED:  # like a row, it counts from when it became the reader's
            time = held_since(ledger.index.origins[origin_code(code(reader), texts[digest])])
        claim = Claim(code(reader), time, texts[digest], title)
        yield Showing(reader, claim, False, same, first_id)


def serving_order(read: Read) -> tuple[int, int, str]:
    """By time, and then by id, with "r9" before "r10"."""
    read_id = read.read_id or ""
    return served_at(read), len(read_id), read_id
