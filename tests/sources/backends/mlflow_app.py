"""Traces requests with MLflow's own SDK: `python mlflow_app.py EXPERIMENT < REQUESTS`."""

import json
import sys

import mlflow


@mlflow.trace(span_type="CHAT_MODEL")
def model(messages):
    return "Noted."


mlflow.set_experiment(sys.argv[1])
for user, question, system in json.load(sys.stdin):
    with mlflow.start_span("chat") as span:
        mlflow.update_current_trace(metadata={"mlflow.trace.user": user})
        span.set_inputs(question)
        model([{"role": "system", "content": system}, {"role": "user", "content": question}])
mlflow.flush_trace_async_logging()
