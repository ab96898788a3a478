from urllib.request import urlopen

import mlflow
import shop
from openai import OpenAI

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.set_experiment("shop")
mlflow.openai.autolog()
client = OpenAI()


@mlflow.trace(span_type="TOOL")
def get_account(user):
    return shop.account(user)


@mlflow.trace
def chat(user, session, text):
    ids = {"mlflow.trace.user": user, "mlflow.trace.session": session}
    mlflow.update_current_trace(metadata=ids)
    return shop.answer(client, user, text, get_account)


for request in shop.requests():
    chat(*request)
mlflow.flush_trace_async_logging()
urlopen(f"{shop.SERVICE}/export", mlflow.search_traces().to_csv(index=False).encode())
