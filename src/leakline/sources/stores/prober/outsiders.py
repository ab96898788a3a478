"""Chooses who asks for a row that has an access list: the nearest user whom the list leaves out.

A filter that checks the tenant or the team, but not the list, keeps a stranger out and lets a
colleague in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice

from leakline.config.directory import Directory
from leakline.model import access
from leakline.model.access import Readers
from leakline.model.observations import Row

_MOST_COMPARED = 50
"""Insiders of a row, and lists of an insider, that are compared. It bounds the cost of a row."""


class Outsiders:
    """Users are known from the rows that they own and the lists that name them."""

    def __init__(self, rows: Sequence[Row], directory: Directory) -> None:
        self._directory = directory
        self._circles = defaultdict[str, dict[tuple[str, ...], None]](dict)
        """For each user, the sets of users with whom they share a row."""
        self._users_of = defaultdict[str | None, dict[str, None]](dict)
        self.tenants = defaultdict[str, dict[str | None, None]](dict)
        for owner, readers, tenant in dict.fromkeys(map(_audience, rows)):
            circle = self._insiders(owner, readers)
            for user in circle:
                self._circles[user][circle] = None
                # A list may name a guest from another tenant, so the rows that they own come first.
                known = self.tenants[user]
                self.tenants[user] = (
                    {tenant: None} | known if user == owner else known | {tenant: None}
                )
                self._users_of[tenant][user] = None
        self._nearest = cache(self._find_nearest)

    def insider(self, row: Row) -> str | None:
        """A user who may read the row. Asking as them shows that the query finds it."""
        return next(iter(self._insiders(row.owner, row.readers or ())), None)

    def nearest(self, row: Row) -> str | None:
        """The user closest to the row's readers who may not read it."""
        return self._nearest(*_audience(row))

    def excludes(self, row: Row, user: str) -> bool:
        return self._excludes(row.owner, row.readers or (), user)

    def _find_nearest(self, owner: str | None, readers: Readers, tenant: str | None) -> str | None:
        """Pick the excluded user who shares most rows with the readers, colleagues first."""
        shared = Counter(
            user
            for insider in self._insiders(owner, readers)[:_MOST_COMPARED]
            for circle in islice(self._circles[insider], _MOST_COMPARED)
            for user in circle[:_MOST_COMPARED]
        )
        colleagues = self._users_of[tenant]
        close = sorted(shared, key=lambda user: (user not in colleagues, -shared[user], user))
        candidates: Iterable[str] = chain(close, colleagues, self._circles)
        return next((user for user in candidates if self._excludes(owner, readers, user)), None)

    def _insiders(self, owner: str | None, readers: Readers) -> tuple[str, ...]:
        directory = self._directory
        names = [owner, *access.named(readers, access.USER)]
        for name in access.named(readers, access.NAME):
            names += directory.members(name) or [name]
        for group in access.named(readers, access.GROUP, access.ROLE):
            names += directory.members(group)
        return tuple(dict.fromkeys(name for name in names if name and directory.principal(name)))

    def _excludes(self, owner: str | None, readers: Readers, user: str) -> bool:
        directory = self._directory
        principal = directory.principal(user) or user
        tenants = tuple(access.TENANT + name for name in self.tenants.get(user, ()) if name)
        return not (
            principal == directory.principal(owner)
            or directory.is_service(principal)
            or directory.is_shared(principal)
            or directory.is_staff(principal)
            or directory.admits(readers, principal, tenants) != "no"
        )


def _audience(row: Row) -> tuple[str | None, Readers, str | None]:
    return row.owner, row.readers or (), row.tenant
