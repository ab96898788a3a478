"""What Letta's records mean, whether they come from its tables, its API or its SDK."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from leakline.sources.stores.engine import Result

_RECALLED_PASSAGE = re.compile(r"""['"]id['"]: ['"](passage-[0-9a-f-]{36})""")


def fields(record: Any) -> Mapping[str, Any]:
    return record if isinstance(record, Mapping) else vars(record)


def users_of(agent: Mapping[str, Any], owner_tag: str) -> tuple[str, ...]:
    """The end users that an agent's tags name, or else its identities."""
    tags = agent.get("tags") or ()
    tagged = {tag.removeprefix(owner_tag) for tag in tags if tag.startswith(owner_tag)} - {""}
    identities = map(fields, agent.get("identities") or ())
    identified = {each["identifier_key"] for each in identities if each["identity_type"] == "user"}
    return tuple(sorted(tagged or identified))


def sole(principals: Iterable[str]) -> str | None:
    """The only distinct principal among these, or None if there are none or several."""
    distinct = set(principals)
    return distinct.pop() if len(distinct) == 1 else None


def is_common(block: Mapping[str, Any]) -> bool:
    """Whether a block holds the application's own words, which all of its agents may be given."""
    label = block.get("label") or ""
    return label != "human" and bool(block.get("read_only") or label.endswith("persona"))


def text_of(content: Any) -> str:
    """A message's content is a string, or parts of which some are text."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (fields(part).get("text") for part in content or ())))


def unpack(text: str) -> tuple[str, str | None]:
    """The text inside the JSON envelope that Letta puts round some messages, and its type."""
    try:
        envelope = json.loads(text)
    except (ValueError, RecursionError):
        return text, None
    if not isinstance(envelope, dict) or not envelope.keys() & {"time", "last_login"}:
        return text, None
    message = envelope.get("message")
    return message if isinstance(message, str) else text, envelope.get("type")


def recalled(tool_return: str) -> list[str]:
    """The ids of the passages that an agent's own archival search returned."""
    return _RECALLED_PASSAGE.findall(tool_return)


def results_of(records: Iterable[Any]) -> Iterator[Result]:
    """The ids and texts in passages, search hits, blocks and messages from the API."""
    for record in map(fields, records):
        item = fields(record.get("passage") or record)
        returned = text_of(item.get("tool_return"))
        text = item.get("text") or item.get("value") or text_of(item.get("content")) or returned
        if text:
            yield Result(item.get("id"), text)
        yield from map(Result, recalled(returned))
