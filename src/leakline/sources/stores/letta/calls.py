"""The methods of a Letta client that the sensor observes."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from leakline.model.observations import Row
from leakline.sources.files.values import parse_time
from leakline.sources.stores.engine import Arguments, Call, Result
from leakline.sources.stores.letta.records import fields, is_common, results_of, sole, users_of

_READS = (
    "agents.blocks.list",
    "agents.blocks.retrieve",
    "agents.messages.create",
    "agents.messages.list",
    "agents.messages.stream",
    "agents.passages.list",
    "agents.passages.search",
    "blocks.list",
    "blocks.retrieve",
    "conversations.messages.create",
    "conversations.messages.list",
    "passages.search",
)
_WRITES = (
    "agents.blocks.update",
    "agents.passages.create",
    "archives.passages.create",
    "archives.passages.create_many",
    "blocks.create",
    "blocks.update",
)


def letta_calls(source: str, owner_tag: str) -> list[Call]:
    # Calls name agents where the application names users. Passing replies tell which is whose.
    users: dict[str, str | None] = {}

    def claimed(arguments: Arguments) -> str | None:
        return users.get(arguments.get("agent_id") or "")

    def agents_read(_: Arguments, reply: Any) -> list[Result]:
        agents = _records(reply)
        for agent in agents:
            # A reply has no tags unless they were asked for, so their absence says nothing.
            if named := users_of(agent, owner_tag):
                users[agent["id"]] = sole(named)
        return [result for agent in agents for result in results_of(agent.get("blocks") or ())]

    def agent_created(arguments: Arguments, agent: Any) -> list[Row]:
        owner = users[agent.id] = sole(users_of(fields(agent), owner_tag))
        attached = arguments.get("block_ids") or ()
        rows = _rows(source, [b for b in agent.blocks if b.id not in attached], owner)
        # Applications start every user's blocks with the same words, which are nobody's own.
        return [structs.replace(row, content=None) for row in rows]

    def writes(arguments: Arguments, reply: Any) -> Iterator[Row]:
        return _rows(source, reply, claimed(arguments))

    return [
        *(Call(path=path, claimed=claimed, reads=_reads) for path in _READS),
        *(Call(path=path, claimed=claimed, writes=writes) for path in _WRITES),
        *(
            Call(path=f"agents.{method}", claimed=claimed, reads=agents_read)
            for method in ("list", "retrieve", "update")
        ),
        Call(
            path="agents.blocks.attach",
            claimed=claimed,
            reads=lambda arguments, _: [Result(arguments["block_id"])],
        ),
        Call(
            path="agents.create",
            claimed=lambda arguments: sole(users_of(arguments, owner_tag)),
            reads=lambda arguments, _: map(Result, arguments.get("block_ids") or ()),
            writes=agent_created,
        ),
    ]


def _reads(_: Arguments, reply: Any) -> Iterator[Result]:
    return results_of(_records(reply))


def _rows(source: str, reply: Any, owner: str | None) -> Iterator[Row]:
    for record in _records(reply):
        if not is_common(record):
            yield Row(
                source=source,
                id=record["id"],
                content=record.get("text") or record.get("value"),
                owner=owner,
                time=parse_time(record.get("created_at")),
                scope=record.get("archive_id") or record.get("label"),
                written=True,
            )


def _records(reply: Any) -> list[Mapping[str, Any]]:
    """The records in a reply. For a pager, only those of the page already fetched."""
    if isinstance(reply, list):
        return [fields(record) for record in reply]
    held = fields(reply)
    for name in ("items", "results", "messages"):
        if isinstance(held.get(name), list):
            return _records(held[name])
    return [held] if "id" in held else []
