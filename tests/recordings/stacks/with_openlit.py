import openlit
import shop
from openai import OpenAI

openlit.init(
    otlp_endpoint=shop.SERVICE, disable_metrics=True, pricing_json=f"{shop.SERVICE}/prices"
)

client = OpenAI()
for user, session, text in shop.requests():
    with openlit.start_trace("chat") as span:
        span.set_metadata({"user.id": user, "session.id": session})
        span.set_result(shop.answer(client, user, text))
