"""What probes by HTTP request and by command share: placeholders, and the reading of a reply."""

import re
from collections.abc import Callable, Iterator

import msgspec

from leakline.sources.files.values import as_id
from leakline.sources.stores.engine import Result
from leakline.sources.stores.generic.function import CONTENTS, ENVELOPES, IDS, results_of

PLACEHOLDER = re.compile(r"\{\{(principal|query)\}\}|\{(principal|query)\}")


def placeholders(template: str) -> set[str]:
    return {found[1] or found[2] for found in PLACEHOLDER.finditer(template)}


def filled(template: str, values: dict[str, str], escape: Callable[[str], str] = str) -> str:
    """Fill in the placeholders in one pass, so that a value that looks like one is left alone."""
    return PLACEHOLDER.sub(lambda found: escape(values[found[1] or found[2]]), template)


def results_in(reply: bytes) -> list[Result]:
    """The ids and texts in JSON of any shape, in JSON lines, or else in plain text."""
    text = reply.decode("utf-8-sig", errors="replace").strip()
    try:
        return [*_walk(msgspec.json.decode(text), listed=False)]
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        return [*_walk(msgspec.json.Decoder().decode_lines(text), listed=False)]
    except (msgspec.DecodeError, RecursionError):
        return [Result(content=text)]


def _walk(value: object, listed: bool, is_top: bool = True) -> Iterator[Result]:
    """`listed` says that the value is one of a list of results.

    Only there is an id that of an item: elsewhere it may be a request's or a user's.
    """
    if isinstance(value, str):
        if listed or is_top or " " in value.strip():
            yield from [Result(content=value)] if value.strip() else []
    elif isinstance(value, list):
        for each in value:
            yield from _walk(each, listed=listed or is_top, is_top=False)
    elif isinstance(value, dict) and isinstance(value.get("ids"), list):
        yield from results_of(value)
    elif isinstance(value, dict):
        yield from _in_object(value, listed)


def _is_list_of_results(name: str, value: object) -> bool:
    if not isinstance(value, list):
        return False
    has_text = (isinstance(each, dict) and not each.keys().isdisjoint(CONTENTS) for each in value)
    return name in ENVELOPES or any(has_text)


def _in_object(fields: dict[str, object], listed: bool) -> Iterator[Result]:
    key = next((key for key in CONTENTS if isinstance(fields.get(key), str)), None)
    ids = (fields[name] for name in IDS if type(fields.get(name)) in (str, int))
    item_id = as_id(next(ids, None)) if listed else None
    if key:
        yield Result(item_id, str(fields[key]) or None)
    inner = [
        result
        for name, value in fields.items()
        if name != key and not (key and isinstance(value, str))
        for result in _walk(value, _is_list_of_results(name, value), is_top=False)
    ]
    # An id whose text lies further in, as with Qdrant's `payload` and Elasticsearch's `_source`.
    if item_id and not key:
        texts = [result.content for result in inner if result.content and not result.item_id]
        yield Result(item_id, "\n".join(texts) or None)
        inner = [result for result in inner if result.item_id]
    yield from inner
