"""`relabel`: an item's owner changed, or disagrees with its writer or its container."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.model.facts import Holding
from leakline.model.findings import Hop
from leakline.signals.hit import Hit, held, place_of, subject_of


def detect(rows: Iterable[Holding], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    is_repeated = lookups.items.is_repeated
    for row in rows:
        if not (row.container_owner or row.writer or is_repeated(row.item_id)):
            continue
        if (
            row.container_owner
            and row.principal
            and directory.apart(row.container_owner, row.principal)
        ):
            yield _hit(
                row,
                row.container_owner,
                f"is labelled {row.principal} but is in {row.container_owner}'s {row.container}",
                f"check whether the row was re-owned, or {row.container} was reused",
                (Hop("recorded", row.container_owner, place_of(row)),),
            )
        for first in earlier_owners(row, lookups):
            owner = first.principal or ""
            if row.principal is None:
                what = f"was {owner}'s and has lost its owner"
            elif not directory.apart(owner, row.principal) or directory.is_shared(row.principal):
                continue
            elif first.principal == row.writer:
                what = f"was written by {owner} but is labelled {row.principal}"
            else:
                what = f"was {owner}'s and is now {row.principal}'s"
            advice = "check what may set the owner when a row is written, updated or merged"
            path = (held(first), Hop("relabelled", row.principal, place_of(row)))
            yield _hit(row, owner, what, advice, path)


def earlier_owners(row: Holding, lookups: Lookups) -> Iterator[Holding]:
    """The row as it was before it got its present label: its first owner's, or its writer's."""
    yield from lookups.items.first_versions(row)
    # A writer who is no principal is a job or an operator, and writes for others all day.
    if row.writer and row.principal not in (None, row.writer) and lookups.standing(row.writer):
        yield structs.replace(row, principal=row.writer)


def _hit(row: Holding, owner: str, what: str, advice: str, path: tuple[Hop, ...]) -> Hit:
    return Hit(
        signal="relabel",
        owner=owner,
        exposed_to=row.principal,
        subject=subject_of(row),
        message=f"{'row ' + row.item_id if row.item_id else 'a memory'} {what}",
        advice=advice,
        severity="high" if row.principal else "medium",
        confidence=0.9,
        exposure=place_of(row),
        path=path,
    )
