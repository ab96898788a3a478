"""Any function of a principal and a query, as a retrieval path."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from leakline.model.errors import LeaklineError
from leakline.sources.files.values import as_id
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.generic.cells import as_text
from leakline.sources.stores.langgraph.items import Item

IDS = ("item_id", "id", "memory_id", "uuid", "key", "id_", "_id")
_METADATA_IDS = ("_id", "pk", *IDS)
"""LangChain keeps a point's own id under `_id` on Qdrant, and under `pk` on Milvus."""
CONTENTS = ("content", "text", "memory", "page_content", "document", "fact", "value")
ENVELOPES = ("results", "items", "memories", "documents", "matches", "hits", "data")

_thread = threading.local()


def function_retrieval(function: Callable[[str, str], object], name: str) -> Retrieval:
    """The retrieval path of a function, sync or async, that is given a principal and a query."""

    spare_thread = ThreadPoolExecutor(1, "leakline-probe")

    def search(principal: str, query: str) -> list[Result]:
        returned = function(principal, query)
        if inspect.isawaitable(returned) or isinstance(returned, AsyncIterable):
            if _loop_is_running():  # as in a notebook
                returned = spare_thread.submit(copy_context().run, _finished, returned).result()
            else:
                returned = _finished(returned)
        return results_of(returned)

    return Retrieval(name=name, search=search)


def results_of(returned: Any, collections: tuple[type[Any], ...] = (Iterable,)) -> list[Result]:
    """The ids and texts in whatever a function returned. An owner that it claims is ignored.

    Only `collections` are gone through.
    """
    if returned is None:
        return []
    if type(returned) is list:
        return [_result(item) for item in returned if item is not None]
    if type(returned) is str:
        return [_result(returned)]
    if type(returned) is dict and (columns := _columns(returned)) is not None:
        return columns
    if isinstance(returned, str | bytes) or _first(returned, CONTENTS) is not None:
        return [_result(returned)]
    if isinstance(inner := _first(returned, ENVELOPES), list | tuple):
        returned = inner
    if isinstance(returned, collections) and not isinstance(returned, Mapping):
        return [_result(item) for item in returned if item is not None]
    return [_result(returned)]


def _columns(returned: dict[Any, Any]) -> list[Result] | None:
    """The results in a reply shaped like Chroma's, with lists of ids and texts, or else None."""
    ids, texts = (_flat(returned.get(key)) for key in ("ids", "documents"))
    if "ids" not in returned or not all(isinstance(text, str | None) for text in texts):
        return None
    return [Result(as_id(id_), text or None) for id_, text in zip_longest(ids, texts)]


def _flat(column: object) -> list[Any]:
    entries = column if isinstance(column, list) else []
    return [each for entry in entries for each in (entry if isinstance(entry, list) else [entry])]


def _result(item: object) -> Result:
    # The sensor runs this inside the application's calls, so the common shapes come first.
    if type(item) is str:
        return Result(None, item or None)
    fields = item if type(item) is dict else getattr(item, "__dict__", None)
    if fields and (names := _id_and_content(*fields)):
        id_, content = fields[names[0]], fields[names[1]]
        if type(id_) is str and type(content) is str and id_ and content:
            return Result(id_.strip(), content)
    if isinstance(item, str | bytes):
        return Result(content=as_text(item))
    if isinstance(namespace := _first(item, ["namespace"]), list | tuple):
        stored = Item.of(namespace, _first(item, ["key"]), _first(item, ["value"]))
        return Result(stored.id, stored.content)  # a LangGraph key is no id without its namespace
    item_id = _first(item, IDS)
    if item_id is None:
        item_id = _first(_first(item, ["metadata"]), _METADATA_IDS)
    if (result := Result(as_id(item_id), as_text(_first(item, CONTENTS)))) != Result():
        return result
    match item:
        case (document, float()) | (document,):
            return _result(document)
        case (str(first), *others) if " " in first.strip():  # a text, and ids are shown whole
            return Result(None, "\n".join(text for text in (first, *others) if type(text) is str))
        case (item_id, str(content), *_):
            return Result(as_id(item_id), content)
    raise LeaklineError(
        f"the function returned a {type(item).__name__} with no id or content; return strings,"
        " or dicts or objects with id and content"
    )


@lru_cache(maxsize=256)
def _id_and_content(*names: object) -> tuple[str, str] | None:
    """The names of a record's id and text fields, or None if it needs more work."""
    id_, content = (next((n for n in known if n in names), None) for known in (IDS, CONTENTS))
    return (id_, content) if id_ and content and "namespace" not in names else None


def _first(item: Any, names: Iterable[str]) -> Any:
    """The first of these keys or attributes that is set. An `sqlite3.Row` has keys."""
    if hasattr(item, "keys"):
        keys = item.keys()
        for name in names:
            if name in keys and (value := item[name]) is not None:
                return value
    else:
        for name in names:
            if (value := getattr(item, name, None)) is not None:
                return value
    return None


async def _awaited(pending: Awaitable[object] | AsyncIterable[object]) -> object:
    if isinstance(pending, AsyncIterable):
        return [item async for item in pending]
    return await pending


def _finished(pending: Awaitable[object] | AsyncIterable[object]) -> object:
    """Await a result on this thread's one loop, since async clients stay bound to their first."""
    if not hasattr(_thread, "loop"):
        _thread.loop = asyncio.new_event_loop()
    return _thread.loop.run_until_complete(_awaited(pending))


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
