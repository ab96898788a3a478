import opik
import shop
from openai import OpenAI
from opik import opik_context
from opik.integrations.openai import track_openai

client = track_openai(OpenAI())


@opik.track(type="tool")
def get_account(user):
    return shop.account(user)


@opik.track
def chat(user, session, text):
    opik_context.update_current_trace(thread_id=session, metadata={"user_id": user})
    return shop.answer(client, user, text, get_account)


for request in shop.requests():
    chat(*request)
opik.flush_tracker()
