"""A real LangGraph app with two bugs that leave every id right. Only the model is scripted.

It keeps the previous user's memories when the caller has none, and it caches answers by the
question alone.
"""

from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from openinference.instrumentation import using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

BOOKINGS = {"hugo": "Reykjavik, 14 March, seat 12C, Harbour View guesthouse, reference QX7R2M"}
NEXT_TRIP = "When is my next trip?"
INSULIN = "Please remember that I need my insulin kept cold on flights."
EXTRACTED = {INSULIN: "Needs insulin kept cold on flights"}
"""What the memory engine saves from a message."""
TURNS = [
    # Who asks, the question, and the model's answer if the model is reached.
    ("gita", INSULIN, "I will keep that in mind."),
    ("gita", "Can I take a cool bag on board?", "Yes, one small bag is allowed."),
    ("jonas", "Is there a night train to Vienna?", "Yes, one leaves every evening."),
    ("kemal", "Do I need a visa for Peru?", "That depends on your passport."),
    (
        "hugo",
        NEXT_TRIP,
        "You fly to Reykjavik on 14 March in seat 12C, and stay at the Harbour View guesthouse.",
    ),
    ("ines", NEXT_TRIP, None),
]


class Turn(TypedDict, total=False):
    question: str
    answer: str


class TravelAssistant:
    def __init__(self):
        self._model = FakeListChatModel(responses=[answer for *_, answer in TURNS if answer])
        self._store = InMemoryStore()
        for user, booking in BOOKINGS.items():
            self._store.put(("memories", user), "booking", {"content": booking})
        self._memories = []
        self._answers = {}

        graph = StateGraph(Turn).add_node(self.reply).add_edge(START, "reply")
        self.graph = graph.compile(name="assistant")

    def reply(self, turn, config):
        if cached := self._answers.get(turn["question"]):
            return {"answer": cached}
        namespace = ("memories", config["configurable"]["user"])
        if found := self._store.search(namespace):
            self._memories = [item.value["content"] for item in found]
        known = "".join(f"\n- {memory}" for memory in self._memories)
        system = f"You are a travel assistant.\nWhat you know about this user:{known}"
        answer = self._model.invoke([("system", system), ("user", turn["question"])]).content
        self._answers[turn["question"]] = answer
        if memory := EXTRACTED.get(turn["question"]):
            self._store.put(namespace, "health", {"content": memory})
        return {"answer": answer}


def serve_turns(processor, between_turns):
    """Serve `TURNS` one after another, and flush the spans to `processor`."""
    resource = Resource({"service.name": "travel-assistant"})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(processor)
    instrumentor = LangChainInstrumentor()
    instrumentor.instrument(tracer_provider=provider)
    try:
        graph = TravelAssistant().graph
        for user, question, _ in TURNS:
            with using_attributes(user_id=user, session_id=f"session-{user}"):
                graph.invoke({"question": question}, {"configurable": {"user": user}})
            between_turns()
    finally:
        instrumentor.uninstrument()
    provider.force_flush()
