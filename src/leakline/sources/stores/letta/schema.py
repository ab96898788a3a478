"""The schema layer: the passages, blocks and messages in Letta's PostgreSQL database."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import structs

from leakline.model.coverage import Gap
from leakline.model.facts import Fault
from leakline.model.observations import Observation, Row, Served
from leakline.sources.files.values import parse_time
from leakline.sources.stores.letta.agents import Agent, read_agents
from leakline.sources.stores.letta.records import is_common, recalled, sole, text_of, unpack
from leakline.sources.stores.postgres import Postgres

Record: TypeAlias = Mapping[str, Any]

_COMMON = "id, organization_id, created_at, is_deleted"
_PASSAGES = f"SELECT {_COMMON}, text, archive_id FROM archival_passages"
_ARCHIVE_LINKS = "SELECT archive_id, agent_id, is_owner FROM archives_agents"
_BLOCKS = f"""
    SELECT {_COMMON}, value AS text, label, read_only, version,
           array(SELECT agent_id FROM blocks_agents WHERE block_id = b.id) AS agents,
           array(SELECT identifier_key
                 FROM identities i JOIN identities_blocks ON identity_id = i.id
                 WHERE block_id = b.id AND identity_type = 'user' AND NOT i.is_deleted) AS users
    FROM block b ORDER BY created_at, id
"""
_MESSAGES = f"SELECT {_COMMON}, agent_id, role, text, content FROM messages"
_NAMED_IN_FAULT = 3


class LettaStore:
    def __init__(self, database: Postgres, owner_tag: str) -> None:
        self.name = database.name
        self._database = database
        self._owner_tag = owner_tag

    def read(self) -> Iterator[Observation]:
        # Owners are fetched last, so that a row written meanwhile is not left without one.
        passages, blocks, messages, links = map(
            self._database.fetch, (_PASSAGES, _BLOCKS, _MESSAGES, _ARCHIVE_LINKS)
        )
        agents = read_agents(self._database, self._owner_tag)
        yield from self._agents(list(agents.values()))
        held, attached = _by_archive(passages), _by_archive(links)
        for archive in sorted(held.keys() | attached.keys()):
            yield from self._archive(archive, held[archive], attached[archive], agents)
        yield from self._blocks(blocks, agents)
        for message in messages:
            if agent := agents.get(message["agent_id"]):
                yield from self._message(message, agent)

    def _agents(self, agents: Sequence[Agent]) -> Iterator[Observation]:
        if unnamed := sum(not (agent.named or agent.sleeper) for agent in agents):
            yield Gap(
                kind="agent_without_user",
                message="name no end user, so each stands for a user of its own",
                remedy=f'tag each agent "{self._owner_tag}ID", or set store.owner_tag',
                count=unnamed,
                unit="agent",
                source=self.name,
            )
        for agent in agents:
            if agent.owner is None and not agent.sleeper:
                yield Fault(
                    source=self.name,
                    signal="shared_session",
                    subject=f"agent {agent.id}",
                    message=f"agent {agent.id} serves {_some(agent.principals)}",
                    advice="give every user an agent of their own, or declare them a group",
                    time=agent.time,
                    scope=agent.id,
                    sharers=agent.principals,
                    tenant=agent.organisation,
                )

    def _archive(
        self,
        archive: str,
        passages: Sequence[Record],
        links: Sequence[Record],
        agents: Mapping[str, Agent],
    ) -> Iterator[Observation]:
        links = [link for link in links if link["agent_id"] in agents]
        attached = [agents[link["agent_id"]] for link in links]
        owning = [agents[link["agent_id"]] for link in links if link["is_owner"]]
        owner = sole(_principals(owning or attached))
        rows = [self._row(passage, passage["text"], owner, archive) for passage in passages]
        yield from rows
        if owner and rows:
            for row in rows:
                yield from self._attached_reads(row, attached, "letta.archives.attach")
        else:
            yield from self._shared(f"archive {archive}", archive, archive, attached)

    def _blocks(
        self, blocks: Sequence[Record], agents: Mapping[str, Agent]
    ) -> Iterator[Observation]:
        unchanged = defaultdict[str, list[tuple[Record, list[Agent]]]](list)
        for block in blocks:
            attached = [agents[id_] for id_ in block["agents"] if id_ in agents]
            if block["version"] == 1 and sole(_principals(attached)) and not is_common(block):
                unchanged[block["text"]].append((block, attached))
            else:
                yield from self._block(block, attached)
        for text, twins in unchanged.items():
            given = [(block, attached[0].owner) for block, attached in twins]
            if len({owner for _, owner in given}) == 1:
                for block, attached in twins:
                    yield from self._block(block, attached)
            elif text:
                yield from self._initial_text(given)

    def _initial_text(self, given: Sequence[tuple[Record, str | None]]) -> Iterator[Observation]:
        """Note that several users' blocks began with one text, most likely the application's."""
        for block, user in given:
            yield self._served(block, block["text"], user, "letta.blocks")
        first, _ = given[0]
        yield Fault(
            source=self.name,
            signal="content",
            subject=f"starter text of {first['id']}",
            message=f"several users' {first['label']} blocks were created with the same text",
            advice="if that text is about a person, check what new agents are copied from",
            item_id=first["id"],
            scope=first["label"],
            note=True,
        )

    def _block(self, block: Record, attached: Sequence[Agent]) -> Iterator[Observation]:
        label = block["label"]
        subject = f"the {label} block {block['id']}"
        if is_common(block):
            # Agents may write what they learn into a persona, but seldom do.
            if not block["read_only"]:
                yield from self._shared(subject, block["id"], label, attached, note=True)
            for principal in _principals(attached):
                yield self._served(block, block["text"], principal, "letta.blocks")
            return
        # An identity names a user, who cannot be compared with an agent that stands for one.
        identified = block["users"] if all(agent.named for agent in attached) else ()
        owner = sole(identified) or sole(_principals(attached))
        row = self._row(block, block["text"], owner, label)
        yield row
        if owner:
            yield from self._attached_reads(row, attached, "letta.blocks.attach")
        else:
            yield from self._shared(subject, block["id"], label, attached)

    def _message(self, message: Record, agent: Agent) -> Iterator[Observation]:
        """Yield a typed message as the user's row, and any other as served to that user."""
        text, kind = unpack(message["text"] or text_of(message["content"]))
        if not text:
            return
        if message["role"] == "user" and kind in (None, "user_message") and not agent.sleeper:
            yield self._row(message, text, agent.owner)
            return
        served = self._served(message, text, agent.owner, f"letta.{message['role']}_message")
        yield served
        for passage in recalled(text) if message["role"] == "tool" else ():
            yield structs.replace(
                served, id=f"{served.id}/{passage}", item_id=passage, content=None
            )

    def _row(self, record: Record, text: str, owner: str | None, scope: str | None = None) -> Row:
        return Row(
            source=self.name,
            id=record["id"],
            content=text,
            owner=owner,
            time=parse_time(record["created_at"]),
            tenant=record["organization_id"],
            scope=scope,
            deleted=record["is_deleted"],
        )

    def _served(self, record: Record, text: str, principal: str | None, via: str) -> Served:
        return Served(
            source=self.name,
            id=f"{record['id']}/{principal}",
            principal=principal,
            content=text,
            time=parse_time(record["created_at"]),
            tenant=record["organization_id"],
            via=via,
        )

    def _attached_reads(self, row: Row, attached: Sequence[Agent], via: str) -> Iterator[Served]:
        """Yield a read of the row for each other user whose agent has it attached.

        Letta does not record when something was attached, so the time is the earliest possible.
        """
        for agent in () if row.deleted else attached:
            for principal in agent.principals:
                if principal != row.owner:
                    yield Served(
                        source=self.name,
                        id=f"{row.id}/{agent.id}/{principal}",
                        principal=principal,
                        item_id=row.id,
                        content=row.content,
                        time=max(row.time or 0, agent.time or 0) or None,
                        tenant=agent.organisation,
                        via=via,
                    )

    def _shared(
        self,
        subject: str,
        item_id: str,
        scope: str,
        attached: Sequence[Agent],
        *,
        note: bool = False,
    ) -> Iterator[Fault]:
        """Yield a fault if something with no single owner is attached for different users."""
        if len({agent.principals for agent in attached}) < 2:
            return
        users = _principals(attached)
        yield Fault(
            source=self.name,
            signal="provenance",
            subject=subject,
            message=f"{subject} is attached to the agents of {_some(users)}",
            advice="check which id is attached to each agent; give every user their own",
            item_id=item_id,
            note=note,
            scope=scope,
            sharers=tuple(users),
            tenant=attached[0].organisation,
        )


def _principals(agents: Sequence[Agent]) -> list[str]:
    return sorted({principal for agent in agents for principal in agent.principals})


def _some(users: Sequence[str]) -> str:
    more = ", ..." if users[_NAMED_IN_FAULT:] else ""
    return f"{len(users)} users ({', '.join(users[:_NAMED_IN_FAULT])}{more})"


def _by_archive(records: Sequence[Record]) -> defaultdict[str, list[Record]]:
    archives = defaultdict(list)
    for record in records:
        archives[record["archive_id"]].append(record)
    return archives
