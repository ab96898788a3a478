"""How an access list is spelt once it has been parsed."""

from typing import TypeAlias

Readers: TypeAlias = tuple[str, ...]
"""Who may read an item besides its owner. Where an item has no list, None stands in its place.

An entry is `EVERYONE`, `UNREADABLE`, or a name after one of the prefixes below. `DENY` may come
before the prefix.
"""

EVERYONE = "*"
UNREADABLE = "?"
"""The list, or part of it, could not be parsed. It admits nobody, and is reported as a gap."""

USER = "user:"
GROUP = "group:"
ROLE = "role:"
TENANT = "tenant:"
NAME = "name:"
"""The list does not say whether this is a user, a group, a role or a tenant."""
OWNER = "owner:"
"""The user who owns the item, where principals are tenants or sessions and so do not say."""
DENY = "!"


def named(entries: Readers, *prefixes: str) -> list[str]:
    """The names that stand after any of these prefixes."""
    return [entry.partition(":")[2] for entry in entries if entry.startswith(prefixes)]
