"""Whom each agent in Letta's tables serves."""

from msgspec import Struct

from leakline.sources.files.values import parse_time
from leakline.sources.stores.letta.records import sole, users_of
from leakline.sources.stores.postgres import Postgres

_AGENTS = """
    SELECT a.id, a.organization_id, a.created_at,
           array(SELECT tag FROM agents_tags WHERE agent_id = a.id) AS tags,
           array(SELECT json_build_object('identifier_key', identifier_key,
                                          'identity_type', identity_type)
                 FROM identities i JOIN identities_agents ON identity_id = i.id
                 WHERE agent_id = a.id AND NOT i.is_deleted) AS identities
    FROM agents a WHERE NOT a.is_deleted
"""
_SLEEPERS = """
    SELECT agent_id, manager_agent_id FROM groups g JOIN groups_agents ON group_id = g.id
    WHERE manager_type IN ('sleeptime', 'voice_sleeptime')
"""


class Agent(Struct, frozen=True):
    id: str
    principals: tuple[str, ...]
    """Its end users, or else the agent itself."""
    named: bool
    """Whether `principals` are end users."""
    sleeper: bool
    """It tidies another agent's memory in the background, and so serves that agent's user."""
    organisation: str
    time: int | None

    @property
    def owner(self) -> str | None:
        return sole(self.principals)


def read_agents(database: Postgres, owner_tag: str) -> dict[str, Agent]:
    rows = {row["id"]: row for row in database.fetch(_AGENTS)}
    managers = {row["agent_id"]: row["manager_agent_id"] for row in database.fetch(_SLEEPERS)}
    agents = {}
    for id_, row in rows.items():
        main = rows.get(managers.get(id_), row)
        users = users_of(row, owner_tag) or users_of(main, owner_tag)
        agents[id_] = Agent(
            id=id_,
            principals=users or (main["id"],),
            named=bool(users),
            sleeper=main is not row,
            organisation=row["organization_id"],
            time=parse_time(row["created_at"]),
        )
    return agents
