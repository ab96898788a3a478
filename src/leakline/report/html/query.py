"""What the page asks for, and the pages of rows that it gets back."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeAlias, TypeVar

from msgspec import Meta, Struct

Item = TypeVar("Item")
Row = TypeVar("Row")

Milliseconds: TypeAlias = Annotated[int, Meta(ge=-(10**13), le=10**14)]
"""Since the epoch. The limits keep it within what a `datetime` can hold."""

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


class Query(Struct, frozen=True, kw_only=True):
    """The parameters of every view. One that is empty does not filter."""

    id: str = ""
    list: str = ""
    """Which of the view's lists to show, such as open or closed incidents."""
    q: str = ""
    """Part of an id, an alias or a message, in any case and Unicode form."""
    principal: str = ""
    """The whole id, or an alias, of the owner or the reader."""
    owner: str = ""
    reader: str = ""
    incident: str = ""
    signal: str = ""
    severity: str = ""
    crossing: bool | None = None
    since: Milliseconds | None = None
    before: Milliseconds | None = None
    page: int = 1
    size: Annotated[int, Meta(ge=1, le=200)] = 25


class Page(Struct, Generic[Row], frozen=True):
    items: list[Row]
    total: int
    number: int
    size: int


def paginate(items: Sequence[Item], query: Query, to_row: Callable[[Item], Row]) -> Page[Row]:
    """The page that `query` names, or the nearest one that exists."""
    number = max(1, min(query.page, -(-len(items) // query.size)))
    shown = items[(number - 1) * query.size : number * query.size]
    return Page([to_row(item) for item in shown], len(items), number, query.size)


def search_form(text: str) -> str:
    """`text` without differences of case, width, composition or invisible characters.

    It avoids `casefold`, which JavaScript lacks: scripts/embedded.js must give the same result.
    """
    if text.isascii():
        return text.lower()
    visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return visible.upper().lower().replace("\N{GREEK SMALL LETTER FINAL SIGMA}", "\u03c3")
