import shop
import telemetry
from openinference.instrumentation import using_attributes
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import EMPTY_PROMPT_TEMPLATES, OpenAIModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument(tracer_provider=telemetry.export_spans())


def answer(user, text):
    @tool
    def get_account() -> dict:
        """The signed-in customer's account."""
        return shop.account(user)

    templates = EMPTY_PROMPT_TEMPLATES | {"system_prompt": shop.system_prompt(user)}
    ToolCallingAgent([get_account], OpenAIModel(shop.MODEL), prompt_templates=templates).run(text)


for user, session, text in shop.requests():
    with using_attributes(user_id=user, session_id=session):
        answer(user, text)
