import shop
from ddtrace.llmobs import LLMObs
from ddtrace.llmobs.decorators import tool
from openai import OpenAI

LLMObs.enable(ml_app="shop", agentless_enabled=True)
client = OpenAI()


@tool
def get_account(user):
    return shop.account(user)


for user, session, text in shop.requests():
    with LLMObs.workflow("chat", session_id=session):
        reply = shop.answer(client, user, text, get_account)
        LLMObs.annotate(input_data=text, output_data=reply, tags={"user_id": user})
LLMObs.flush()
