"""Who is who: the `[identity]` settings as questions that every stage can ask."""

import re
from collections import defaultdict
from typing import Literal, TypeAlias

from leakline.config.settings import Settings
from leakline.model import access
from leakline.model.access import Readers
from leakline.model.facts import Holding
from leakline.model.masks import is_masked_id
from leakline.model.spelling import composed

Admission: TypeAlias = Literal["yes", "no", "unknown"]
"""What an access list says of a reader. `unknown`: it names a group whose members are not known."""

_PLACEHOLDERS = (
    "-",
    "00000000-0000-0000-0000-000000000000",
    "<NA>",
    "\\N",
    "anonymous",
    "default",
    "default-user",
    "default_user",
    "guest",
    "n/a",
    "nan",
    "none",
    "null",
    "undefined",
    "unknown",
)
_SHARED = ("public",)


class Directory:
    def __init__(self, settings: Settings) -> None:
        identity = settings.identity
        self.boundary = settings.boundary
        self._placeholders = {name.casefold() for name in (*_PLACEHOLDERS, *identity.placeholders)}
        self._shared = frozenset(
            (*_SHARED, *identity.shared_scopes, *map(composed, identity.shared_scopes))
        )
        self._names = {
            composed(alias): composed(name)
            for name, known in identity.aliases.items()
            for alias in known
        }
        self._services = frozenset(map(self.principal, identity.service_principals)) - {None}
        self._groups = defaultdict[str, set[str]](set)
        for group, members in identity.groups.items():
            for member in map(composed, members):
                self._groups[self._names.get(member, member)].add(group)
        self._access_groups = defaultdict[str, set[str]](set)
        for group, members in identity.access_groups.items():
            for member in filter(None, map(self.principal, members)):
                self._access_groups[member].add(group)
        listed = identity.groups | identity.access_groups
        self._members = {composed(group): members for group, members in listed.items()}
        staff = (self.principal(name) or name for name in identity.staff)
        patterns = (".*".join(map(re.escape, name.split("*"))) for name in staff)
        self._staff = re.compile("|".join(patterns), re.DOTALL) if identity.staff else None
        self._staff_roles = frozenset(map(composed, identity.staff_roles))
        self.has_staff = bool(identity.staff or identity.staff_roles)

    def principal(self, name: str | None) -> str | None:
        """The id that reports use for `name`, or None if it stands for nobody."""
        if not name or self.is_placeholder(name):
            return None
        name = composed(name)
        return self._names.get(name, name)

    def is_placeholder(self, name: str) -> bool:
        return name.casefold() in self._placeholders or is_masked_id(name)

    def within_boundary(
        self, user: str | None, tenant: str | None, session: str | None
    ) -> str | None:
        """Which of a row's or a read's ids must be kept apart.

        A store that labels rows with one id only is taken to label them by tenant when tenants
        are the boundary.
        """
        if self.boundary == "session":
            return self.principal(session)
        return self.principal(tenant if self.boundary == "tenant" and tenant else user)

    def is_service(self, principal: str | None) -> bool:
        return principal in self._services

    def is_shared(self, *labels: str | None) -> bool:
        """Whether any of these scopes, owner labels or session ids is open to everyone."""
        return not self._shared.isdisjoint(labels)

    def groups(self, principal: str) -> set[str]:
        return self._groups.get(principal, set())

    def members(self, group: str) -> tuple[str, ...]:
        return self._members.get(composed(group), ())

    def audiences(self, principal: str) -> list[str]:
        """Who can put together what `principal` is shown: their groups, or else they alone."""
        if principal not in self._groups:
            return [principal]
        return [f"\0{group}" for group in sorted(self._groups[principal])]

    def is_staff(self, reader: str, roles: Readers = ()) -> bool:
        """`roles` are those that the reader's request stated."""
        if self._staff and self._staff.fullmatch(reader):
            return True
        return bool(self._staff_roles) and not self._staff_roles.isdisjoint(
            self._memberships(reader, roles)
        )

    def apart(self, owner: str, reader: str, roles: Readers = ()) -> bool:
        """Whether `owner`'s data must not reach `reader`, where no access list says otherwise.

        Staff may read anyone's data, but theirs is kept from others like anyone's.
        """
        return (
            owner != reader
            and owner not in self._services
            and reader not in self._services
            and owner not in self._shared
            and self.groups(owner).isdisjoint(self.groups(reader))
            and not self.is_staff(reader, roles)
        )

    def may_read(
        self, holding: Holding, reader: str, roles: Readers = (), user: str | None = None
    ) -> bool:
        """Whether `reader` may be shown the holding, or at least is not known to be barred.

        `roles` and `user` are those of the `Read`. An access list decides in place of
        `identity.groups`. Whether a list was broken within one tenant is for `provenance` to say.
        """
        owner = holding.principal
        if owner == reader or self.is_shared(holding.scope):
            return True
        if not holding.readers:
            return owner is None or not self.apart(owner, reader, roles)
        return (
            self.is_service(reader)
            or self.is_staff(user or reader, roles)
            or self.admits(holding.readers, user or reader, roles) != "no"
        )

    def admits(self, readers: Readers, user: str, roles: Readers = ()) -> Admission:
        """Whether an access list names the user, or a group, role or tenant of theirs."""
        denied = tuple(entry[1:] for entry in readers if entry.startswith(access.DENY))
        if denied and self._lists(denied, user, roles):
            return "no"
        if access.EVERYONE in readers or self._lists(readers, user, roles):
            return "yes"
        # A request that states roles states all of them, and so for groups and the tenant.
        unstated = (
            kind
            for kind in (access.GROUP, access.ROLE, access.TENANT)
            if not access.named(roles, kind)
        )
        groups = {*map(composed, access.named(readers, *unstated))}
        return "no" if groups <= self._members.keys() else "unknown"

    def _lists(self, entries: Readers, user: str, roles: Readers) -> bool:
        if user in map(
            self.principal, access.named(entries, access.USER, access.NAME, access.OWNER)
        ):
            return True
        # Products call one thing a group here and a role there, so either matches the other.
        groups = map(composed, access.named(entries, access.GROUP, access.ROLE, access.NAME))
        tenants = access.named(entries, access.TENANT, access.NAME)
        return not (
            self._memberships(user, roles).isdisjoint(groups)
            and {*access.named(roles, access.TENANT)}.isdisjoint(map(self.principal, tenants))
        )

    def _memberships(self, user: str, roles: Readers) -> set[str]:
        stated = access.named(roles, access.ROLE, access.GROUP)
        return {*map(composed, (*stated, *self.groups(user), *self._access_groups.get(user, ())))}
