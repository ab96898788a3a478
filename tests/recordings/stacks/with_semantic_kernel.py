import asyncio
import logging
import os

os.environ["SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE"] = "true"

import shop
import telemetry
from opentelemetry.sdk._logs import LoggingHandler
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import kernel_function

telemetry.export_spans()
telemetry.export_logs()
logging.getLogger("semantic_kernel").addHandler(LoggingHandler())
logging.getLogger("semantic_kernel").setLevel(logging.INFO)


class Accounts:
    def __init__(self, user):
        self._user = user

    @kernel_function(description="The signed-in customer's account.")
    def get_account(self) -> dict:
        return shop.account(self._user)


async def main():
    service = OpenAIChatCompletion(ai_model_id=shop.MODEL)
    for user, session, text in shop.requests():
        agent = ChatCompletionAgent(
            service=service,
            name="assistant",
            instructions=shop.system_prompt(user),
            plugins=[Accounts(user)],
        )
        with telemetry.request_span(user, session):
            await agent.get_response(text)


asyncio.run(main())
