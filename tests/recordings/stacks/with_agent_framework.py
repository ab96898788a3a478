import asyncio

import shop
import telemetry
from agent_framework import Agent
from agent_framework.observability import configure_otel_providers
from agent_framework.openai import OpenAIChatCompletionClient

configure_otel_providers(enable_sensitive_data=True)


async def answer(client, user, text):
    def get_account() -> dict:
        """The signed-in customer's account."""
        return shop.account(user)

    agent = Agent(client, shop.system_prompt(user), name="assistant", tools=[get_account])
    await agent.run(text)


async def main():
    client = OpenAIChatCompletionClient(model=shop.MODEL)
    for user, session, text in shop.requests():
        with telemetry.request_span(user, session):
            await answer(client, user, text)


asyncio.run(main())
