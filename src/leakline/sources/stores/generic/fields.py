"""The fields of a row and of a read, and the column names that stand for each."""

from collections.abc import Mapping
from difflib import get_close_matches

from msgspec import Struct, structs

from leakline.model.errors import LeaklineError


class Field(Struct, frozen=True):
    name: str
    guesses: tuple[str, ...] = ()
    """Other names, best first. Those in one string, split by spaces, are equally likely."""
    mapped: str | None = None
    """The column that the user named. Empty turns the field off."""
    list_keys: tuple[str, ...] | None = None
    """Marks the access list, which several columns may hold: the usual ones, and these."""


_CONTENT = Field("content", ("text memory", "page_content", "document", "body", "fact note"))
_TIME = Field("ts", ("created_at", "timestamp", "created", "create_time", "inserted_at", "time"))
_SESSION = Field("session_id", ("session", "thread_id", "conversation_id"))
_TENANT = Field("tenant_id", ("tenant", "org_id", "organization_id", "workspace_id"))
_USER_NAMES = ("principal", "user_id", "user username", "end_user_id customer_id")

# The first four of each are unpacked by position.
_ROW = (
    Field("id", ("item_id memory_id row_id", "uuid", "doc_id document_id")),
    Field("principal_id", ("principal", "user_id owner_id owner", *_USER_NAMES[2:])),
    structs.replace(_CONTENT, guesses=(*_CONTENT.guesses, "message", "value", "data")),
    _TIME,
    _SESSION,
    _TENANT,
    Field("scope"),
    Field("writer", ("written_by", "created_by")),
    Field("derived_from", ("source_ids",)),
    Field("updated_at", ("modified_at", "last_modified", "update_time", "updated")),
    Field("document_id", ("ref_doc_id", "parent_doc_id", "doc_id", "parent_id")),
    Field("deleted_at"),
    Field("deleted", ("is_deleted", "deleted_at")),
)
# "owner" is absent on purpose: in a log it is the retriever's claim about the item.
_READ = (
    Field("id", ("read_id", "event_id")),
    Field("principal_id", ("reader reader_id", *_USER_NAMES)),
    _CONTENT,
    structs.replace(_TIME, guesses=("read_at served_at", "timestamp", "time", "created_at")),
    Field("item_id", ("memory_id row_id", "doc_id document_id", "item_ids memory_ids doc_ids")),
    _SESSION,
    _TENANT,
    Field("via", ("tool",)),
    Field("trace_id"),
    Field("span_id"),
    Field("roles", ("user_roles", "user_role")),
    Field("groups", ("user_groups",)),
)
READ_PREFIX = "read_"
_READERS = "readers"


def row_fields(columns: Mapping[str, str]) -> tuple[Field, ...]:
    _refuse_unknown(columns)
    keys = list_keys(columns)
    fields = (structs.replace(field, mapped=columns.get(field.name)) for field in _ROW)
    return (*fields, Field(_READERS, mapped="" if keys is None else None, list_keys=keys))


def list_keys(columns: Mapping[str, str]) -> tuple[str, ...] | None:
    """The user's own names for an access list, or None if lists are turned off."""
    if columns.get(_READERS) == "":
        return None
    return tuple(filter(None, map(str.strip, columns.get(_READERS, "").split(","))))


def read_fields(columns: Mapping[str, str]) -> tuple[Field, ...]:
    """The fields of a read log. `read_` columns map them, and the store's are a fallback."""
    _refuse_unknown(columns)
    borrowed = {"item_id" if name == "id" else name: column for name, column in columns.items()}
    return tuple(
        Field(
            field.name,
            (*field.guesses, borrowed.get(field.name, "").replace(" ", "_")),
            columns.get(READ_PREFIX + field.name),
        )
        for field in _READ
    )


def _refuse_unknown(columns: Mapping[str, str]) -> None:
    known = [field.name for field in _ROW] + [READ_PREFIX + field.name for field in _READ]
    known.append(_READERS)
    for name in columns.keys() - known:
        nearest = get_close_matches(name, known, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"the fields are {', '.join(known)}"
        raise LeaklineError(f"store.columns has no field {name!r}; {hint}")
