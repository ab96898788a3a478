"""What a store shows to be wrong by itself."""

from collections.abc import Iterable, Iterator
from itertools import permutations

from leakline.config.directory import Directory
from leakline.model.facts import Fault, Holding
from leakline.model.findings import Place
from leakline.model.time import to_datetime
from leakline.signals.hit import Hit, place_of


def detect(faults: Iterable[Fault], rows: Iterable[Holding], directory: Directory) -> Iterator[Hit]:
    for fault in faults:
        owner, reader = directory.principal(fault.owner), directory.principal(fault.exposed_to)
        if owner and reader and not directory.apart(owner, reader):
            continue
        if _is_declared(fault, directory):
            continue
        yield Hit(
            signal=fault.signal,
            owner=owner,
            exposed_to=reader,
            subject=fault.subject,
            message=fault.message,
            advice=fault.advice,
            confidence=0.9,
            note=fault.note,
            exposure=Place(fault.source, item_id=fault.item_id, time=to_datetime(fault.time)),
        )
    for row in rows:
        if not (row.principal or row.readers or row.deleted or directory.is_shared(row.scope)):
            yield Hit(
                signal="relabel",
                owner=None,
                exposed_to=None,
                subject="rows with no owner",
                message="some rows have no owner, so no filter can keep them to one user",
                advice="give every row its owner, or a scope that is listed under shared_scopes",
                confidence=0.5,
                note=True,
                exposure=place_of(row),
            )


def _is_declared(fault: Fault, directory: Directory) -> bool:
    """Whether the settings allow the sharing that a fault describes."""
    if directory.is_shared(fault.scope):
        return True
    sharers = {directory.within_boundary(user, fault.tenant, None) for user in fault.sharers}
    pairs = permutations(filter(None, sharers), 2)
    return bool(sharers) and not any(directory.apart(*pair) for pair in pairs)
