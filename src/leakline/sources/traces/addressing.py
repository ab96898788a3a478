"""The roles that a span gives its user, and the addresses that it sends to or was called from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from leakline.model.access import GROUP, ROLE, Readers
from leakline.model.masks import is_masked_id
from leakline.model.observations import RawSpan
from leakline.sources.files.access_lists import memberships
from leakline.sources.files.values import as_id
from leakline.sources.traces.dialects import Layout
from leakline.sources.traces.encodings import inside, parsed

_SENDS = re.compile(r"(?i:send|reply|deliver|notify|publish)|post_?[mM]essage")
_RECEIVING = frozenset({"receive", "process", "settle"})
_MOST_RECIPIENTS = 32
_LONGEST_ADDRESS = 320


Addressing: TypeAlias = tuple[Readers, tuple[str, ...], str | None]
"""The user's roles, the recipients, and the address to reply to."""
NO_ADDRESSING: Addressing = (), (), None


@lru_cache(maxsize=1024)
def is_send_tool(name: str) -> bool:
    return bool(_SENDS.search(name))


def addressing(span: RawSpan, layout: Layout, send_tool: bool) -> Addressing:
    found = defaultdict[str, list[object]](list)
    for label in (*layout.access.labels, *(layout.tool_recipient.labels if send_tool else ())):
        value = span.attributes[label.key]
        if label.path:
            is_absent = isinstance(value, str) and label.path.partition(".")[0] not in value
            value = None if is_absent else inside(parsed(value), label.path)
        if value is not None:
            found[label.meaning].append(value)
    if not found:
        return NO_ADDRESSING
    sent, chats = found["recipient"], found["chat"]
    if _RECEIVING.isdisjoint(map(str, found["operation"])):
        sent += found["destination"]
    if chats and not sent and span.parent_id and _SENDS.search(span.name):
        sent, chats = chats, []
    return (
        tuple(
            entry
            for meaning, kind in (("roles", ROLE), ("groups", GROUP))
            for value in found[meaning]
            for entry in memberships(value, kind)
        ),
        tuple(dict.fromkeys(_addresses(sent)))[:_MOST_RECIPIENTS],
        None if sent else next(_addresses(chats), None),
    )


def _addresses(values: list[object]) -> Iterator[str]:
    for value in map(parsed, values):
        for each in value if isinstance(value, list | tuple) else [value]:
            address = as_id(each) if isinstance(each, str | int | float) else None
            if not address or len(address) > _LONGEST_ADDRESS or is_masked_id(address):
                continue
            if "@" in address[1:]:
                from email.utils import getaddresses  # slow to import

                yield from (mail.lower() for _, mail in getaddresses([address]) if mail)
            else:
                yield address
