"""`recipient`: what was made for one principal was sent to another's address.

An address is a principal's if it is their id or alias, if their requests come from it, or if it is
where their replies go. One that several principals write from is a group chat, and nobody's.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Literal, TypeAlias
from zlib import crc32

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.lookups.tables import Table
from leakline.model.facts import Delivery, Facts
from leakline.model.findings import Hop, Place
from leakline.model.time import SECOND, to_datetime
from leakline.signals.hit import Hit

_Basis: TypeAlias = Literal["declared", "requests", "replies"]

_SAMPLE = 16
"""Deliveries kept for each address or principal and route. Enough to tell a share of 3 in 4."""
_MOST_ROUTES = 8
_OWNERS_SHARE = 0.75
"""Of the replies to an address, the share that must be one principal's for it to be theirs."""
_STILL_IN_USE = 3600 * SECOND
"""A stream or a socket that was idle for longer may have been given to someone else."""
_GROUP_CHAT = re.compile(r"-\d+|.+@g\.us|[CG][A-Z0-9]{8,}|#.+|(.*:)?(group|channel|room)[:/_-].+")
"""How Telegram, WhatsApp, Slack and gateways spell the id of a group."""
_CONFIDENCE: dict[_Basis, float] = {"declared": 0.95, "requests": 0.9, "replies": 0.8}


def _sample(deliveries: Sequence[Delivery]) -> list[Delivery]:
    """For each route the earliest delivery, and a sample that no order of arrival can change."""
    routes = defaultdict[str, list[Delivery]](list)
    for delivery in sorted(deliveries, key=_earliest):
        routes[delivery.route].append(delivery)
    kept = []
    for route in sorted(routes, key=lambda route: crc32(ascii(route).encode()))[:_MOST_ROUTES]:
        first = routes[route][0]
        sample = sorted(routes[route], key=_shuffled)[:_SAMPLE]
        kept += sample if first in sample else [first, *sample]
    return kept


def _table(name: str, key: Callable[[Delivery], Hashable]) -> Table[Delivery]:
    def entries(facts: Facts) -> Iterator[tuple[Hashable, Delivery]]:
        return ((key(each), each) for each in facts.deliveries if _shows_owner(each))

    def needs(facts: Facts) -> Iterator[tuple[Hashable, Delivery]]:
        return ((key(each), each) for each in facts.deliveries)

    return Table(name, Delivery, entries, needs, _sample)


BY_ADDRESS = _table("deliveries_by_address", lambda delivery: delivery.address)
BY_PRINCIPAL = _table("deliveries_by_principal", lambda delivery: delivery.principal)
TABLES = (BY_ADDRESS, BY_PRINCIPAL)


class _Owner(Struct, frozen=True):
    principal: str
    basis: _Basis
    route: str | None = None
    """The kind of request whose replies show it."""


def detect(deliveries: Sequence[Delivery], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    if not deliveries or directory.boundary == "session":  # one address serves many sessions
        return
    book = _AddressBook(lookups, directory)
    for delivery in deliveries:
        sender, address = delivery.principal, delivery.address
        # Staff and services write to others all day.
        if address == delivery.reply_to or directory.is_staff(sender):
            continue
        owner = book.owner(address)
        if owner is None or not directory.apart(sender, owner.principal):
            continue
        if not book.is_shared_with(delivery, owner) and not _names(delivery, owner, lookups):
            yield _hit(
                delivery, owner, sure=not delivery.chosen and book.is_astray(delivery, owner)
            )


class _AddressBook:
    def __init__(self, lookups: Lookups, directory: Directory) -> None:
        self._lookups = lookups
        self._directory = directory
        self._by_address = lookups.table(BY_ADDRESS)
        self._by_principal = lookups.table(BY_PRINCIPAL)
        self.owner = cache(self._find_owner)

    def is_shared_with(self, delivery: Delivery, owner: _Owner) -> bool:
        """Whether the sender and the owner are in one conversation at this address."""
        sessions = {each.session_id for each in self._sent_to(delivery.address, owner.principal)}
        return delivery.session_id is not None and delivery.session_id in sessions

    def is_astray(self, delivery: Delivery, owner: _Owner) -> bool:
        """Whether it cannot be the sender's part in a group chat, or an address that was reused."""
        if owner.basis != "replies":
            return True
        own = [
            each
            for each in self._by_principal.get(delivery.principal, ())
            if (found := self.owner(each.address)) and found.principal == delivery.principal
        ]
        if delivery.route != owner.route:
            routes = {each.route for each in self._sent_to(delivery.address, delivery.principal)}
            return owner.route not in routes and any(each.route == owner.route for each in own)
        # A reply in a conversation whose other replies go to the sender's own address.
        theirs = self._sent_to(delivery.address, owner.principal)
        return any(each.time > delivery.time - _STILL_IN_USE for each in theirs) and any(
            (each.route, each.session_id) == (delivery.route, delivery.session_id) for each in own
        )

    def _sent_to(self, address: str, principal: str) -> list[Delivery]:
        return [each for each in self._by_address.get(address, ()) if each.principal == principal]

    def _find_owner(self, address: str) -> _Owner | None:
        directory = self._directory
        named = directory.principal(address)
        if named is None or directory.is_shared(address):
            return None
        # A bare number may be a user's id and, by chance, somebody else's chat.
        is_known = self._lookups.standing(named) == "stated" and not address.isdecimal()
        if is_known or (named != address and directory.boundary == "user"):
            return _Owner(named, "declared")
        sent = [
            each
            for each in self._by_address.get(address, ())
            if not directory.is_staff(each.principal) and not directory.is_service(each.principal)
        ]
        if not sent or _GROUP_CHAT.fullmatch(address):
            return None
        if writers := {each.principal for each in sent if each.reply_to == address}:
            return _Owner(writers.pop(), "requests") if len(writers) == 1 else None
        route = self._route_of_replies(address, sent)
        senders = Counter(each.principal for each in sent if each.route == route)
        [(principal, count)] = senders.most_common(1)
        is_theirs = count >= _OWNERS_SHARE * senders.total()
        return _Owner(principal, "replies", route) if is_theirs else None

    def _route_of_replies(self, address: str, sent: list[Delivery]) -> str:
        """The route that takes the other senders to other addresses, or else the earliest."""
        senders = {each.principal for each in sent}

        def separated(route: str) -> int:
            others = senders - {each.principal for each in sent if each.route == route}
            return sum(
                any(each.route == route and each.address != address for each in theirs)
                for theirs in (self._by_principal.get(other, ()) for other in others)
            )

        return max(dict.fromkeys(each.route for each in sorted(sent, key=_earliest)), key=separated)


def _shows_owner(delivery: Delivery) -> bool:
    """A message to someone else says nothing of whose the address is."""
    return delivery.address == delivery.reply_to or not delivery.chosen


def _names(delivery: Delivery, owner: _Owner, lookups: Lookups) -> bool:
    """Whether the sender's message names the address or its owner, and so may have asked for it."""
    typed = [text for digest in delivery.typed if (text := lookups.text(digest))]
    if not typed:
        return False
    from leakline.text.fingerprints import fingerprint  # a run without content needs no NumPy
    from leakline.text.segments import contains

    names = fingerprint([(b"", delivery.address), (b"", owner.principal)])
    return any(contains(text, name) for text in typed for name in names)


def _earliest(delivery: Delivery) -> tuple[int, str, str, str]:
    return delivery.time, delivery.trace_id, delivery.span_id, delivery.address


def _shuffled(delivery: Delivery) -> tuple[int, str, str]:
    place = delivery.trace_id + delivery.span_id
    return crc32(ascii(place).encode()), place, delivery.address


def _hit(delivery: Delivery, owner: _Owner, *, sure: bool) -> Hit:
    """The address is left out, since it is personal data. The span has it."""
    place = Place(
        delivery.source,
        delivery.trace_id,
        delivery.span_id,
        session_id=delivery.session_id,
        time=to_datetime(delivery.time),
    )
    return Hit(
        signal="recipient",
        owner=delivery.principal,
        exposed_to=owner.principal,
        subject=f"delivery by {delivery.route}",
        message=f"what was made for {delivery.principal} was sent to {owner.principal}'s address",
        advice=(
            "check where {step} takes the address from. If it is a group chat, list it under "
            "shared_scopes"
        ),
        confidence=_CONFIDENCE[owner.basis] if sure else 0.4,
        note=not sure,
        exposure=place,
        path=(Hop("written", delivery.principal, structs.replace(place, span_id=None)),),
        served=True,
    )
