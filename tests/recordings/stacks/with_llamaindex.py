import asyncio

import shop
import telemetry
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from openinference.instrumentation import using_attributes
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

LlamaIndexInstrumentor().instrument(tracer_provider=telemetry.export_spans())


async def answer(user, text):
    def get_account() -> dict:
        """The signed-in customer's account."""
        return shop.account(user)

    model = OpenAI(shop.MODEL, api_base=f"{shop.SERVICE}/v1")
    prompt = shop.system_prompt(user)
    await FunctionAgent(tools=[get_account], llm=model, system_prompt=prompt, streaming=False).run(
        text
    )


async def main():
    for user, session, text in shop.requests():
        with using_attributes(user_id=user, session_id=session):
            await answer(user, text)


asyncio.run(main())
