"""Real Graphiti clients with stand-in models, and something for them to remember."""

import re
import warnings
import zlib
from datetime import UTC, datetime

from graphiti_core import Graphiti
from graphiti_core.cross_encoder import CrossEncoderClient
from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient
from graphiti_core.graph_queries import get_fulltext_indices
from graphiti_core.llm_client import LLMClient
from graphiti_core.nodes import CommunityNode, EntityNode

NOW = datetime(2026, 3, 1, tzinfo=UTC)
# Everyone knows Lisbon, which must not look like a leak.
EPISODES = {
    "alice": ["Alice moved her pottery studio to Lisbon", "Alice is allergic to roasted Walnuts"],
    "bob": ["Bob failed a sailing exam near Lisbon", "Bob refinanced his mortgage with Halcyon"],
}


class Extractor(LLMClient):
    """Takes a sentence as one fact about its first and last words."""

    def __init__(self):
        super().__init__(None)
        self.sentence = ""

    async def _generate_response(self, messages, response_model=None, *_, **__):
        first, *_, last = self.sentence.split()
        ends = {"source_entity_name": first, "target_entity_name": last}
        answers = {
            "extracted_entities": [{"name": name, "entity_type_id": 0} for name in (first, last)],
            "edges": [{**ends, "relation_type": "KNOWS", "fact": self.sentence}],
        }
        return {
            name: answers.get(name, [] if "list" in str(field.annotation) else None)
            for name, field in response_model.model_fields.items()
        }


class BagOfWords(EmbedderClient):
    def __init__(self):
        self.calls = 0

    async def create(self, input_data):
        self.calls += 1
        vector = [0.001] * 256
        for word in re.findall(r"\w+", str(input_data).lower()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return vector

    async def create_batch(self, input_data_list):
        return [await self.create(text) for text in input_data_list]


class Unranked(CrossEncoderClient):
    async def rank(self, query, passages):
        return [(passage, 1.0) for passage in passages]


class Unfiltered(Graphiti):
    """A client whose search loses its filter."""

    async def search_(self, query, *, group_ids, **options):
        return await super().search_(query, group_ids=[], **options)


def client(driver, kind=Graphiti):
    models = {"llm_client": Extractor(), "embedder": BagOfWords(), "cross_encoder": Unranked()}
    return kind(graph_driver=driver, **models)


async def kuzu_driver(path=":memory:"):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        driver = KuzuDriver(str(path))
    driver._database = ""  # add_episode reads it, but this driver does not set it
    for index in get_fulltext_indices(driver.provider):
        await driver.execute_query(index)
    return driver


async def remember(graphiti, group, sentence):
    graphiti.llm_client.sentence = sentence
    return await graphiti.add_episode("chat", sentence, "chat", NOW, group_id=group)


async def fill(graphiti):
    """Gives what `add_episode` returned, by group."""
    return {
        group: [await remember(graphiti, group, sentence) for sentence in sentences]
        for group, sentences in EPISODES.items()
    }


async def driver_of(graphiti, group):
    """On FalkorDB a clone starts to build indices, which must not pass for Leakline's writes."""
    driver = graphiti.driver.clone(group)
    if building := getattr(driver, "_init_task", None):
        await building
    return driver


async def add_community(graphiti, group, summary):
    community = CommunityNode(name=summary, summary=summary, group_id=group)
    await community.generate_name_embedding(graphiti.embedder)
    await community.save(await driver_of(graphiti, group))


async def add_triplet(graphiti, group, fact, source=None, episodes=()):
    graphiti.llm_client.sentence = fact
    first, *_, last = fact.split()
    source = source or EntityNode(name=first, group_id=group)
    target = EntityNode(name=last, group_id=group)
    edge = EntityEdge(
        source_node_uuid=source.uuid,
        target_node_uuid=target.uuid,
        name="KNOWS",
        fact=fact,
        group_id=group,
        episodes=list(episodes),
        created_at=datetime.now(UTC),
    )
    return await graphiti.add_triplet(source, edge, target)
