import shop
import weave
from openai import OpenAI

weave.init("larkfield/shop")
client = OpenAI()


@weave.op(kind="tool")
def get_account(user):
    return shop.account(user)


@weave.op
def chat(user, text):
    return shop.answer(client, user, text, get_account)


for user, session, text in shop.requests():
    with weave.attributes({"user_id": user}), weave.thread(session):
        chat(user, text)
weave.finish()
