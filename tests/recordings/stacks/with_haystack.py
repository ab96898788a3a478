import shop
import telemetry
from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage
from haystack.tools import tool
from openinference.instrumentation import using_attributes
from openinference.instrumentation.haystack import HaystackInstrumentor

HaystackInstrumentor().instrument(tracer_provider=telemetry.export_spans())


def answer(user, text):
    @tool
    def get_account() -> dict:
        """The signed-in customer's account."""
        return shop.account(user)

    model = OpenAIChatGenerator(model=shop.MODEL)
    agent = Agent(chat_generator=model, tools=[get_account], system_prompt=shop.system_prompt(user))
    agent.run(messages=[ChatMessage.from_user(text)])


for user, session, text in shop.requests():
    with using_attributes(user_id=user, session_id=session):
        answer(user, text)
