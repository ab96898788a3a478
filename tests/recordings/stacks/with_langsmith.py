import shop
from langsmith import Client, traceable, tracing_context
from langsmith.wrappers import wrap_openai
from openai import OpenAI

client = wrap_openai(OpenAI())
langsmith = Client(omit_traced_runtime_info=True)


@traceable(run_type="tool")
def get_account(user):
    langsmith.flush()  # as a slow step would, so that its parent is posted now and patched later
    return shop.account(user)


@traceable
def chat(user, text):
    return shop.answer(client, user, text, get_account)


for user, session, text in shop.requests():
    metadata = {"user_id": user, "thread_id": session}
    with tracing_context(enabled=True, client=langsmith, metadata=metadata):
        chat(user, text)
langsmith.flush()
