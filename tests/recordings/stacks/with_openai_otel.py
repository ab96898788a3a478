import os

import shop
import telemetry
from openai import OpenAI
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
telemetry.export_spans()
telemetry.export_logs()
OpenAIInstrumentor().instrument()

client = OpenAI()
for user, session, text in shop.requests():
    with telemetry.request_span(user, session):
        shop.answer(client, user, text)
