"""Two users' requests from the real SDK, with each model call's messages in log records."""

from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.logs import LogRecord
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.traffic import ORCHIDS, SURGERY


def run(*, user_in_logs=False):
    """The SDK's spans and log records. Bob's history holds what alice typed."""
    spans, logs = InMemorySpanExporter(), InMemoryLogRecordExporter()
    tracing, logging = TracerProvider(), LoggerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    tracer, logger = tracing.get_tracer("app"), logging.get_logger("app")
    for user, questions in (("alice", [SURGERY]), ("bob", [SURGERY, ORCHIDS])):
        on_span, on_log = ({}, {"user.id": user})[:: 1 if user_in_logs else -1]
        with (
            tracer.start_as_current_span("POST /chat", attributes=on_span),
            tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}),
        ):
            logger.emit(LogRecord(body="calling the model"))
            for question in questions:
                message = {"content": question}
                logger.emit(
                    LogRecord(event_name="gen_ai.user.message", body=message, attributes=on_log)
                )
            choice = '{"message": {"role": "assistant", "content": "Noted."}}'
            logger.emit(LogRecord(body=choice, attributes={"event.name": "gen_ai.choice"}))
    return spans.get_finished_spans(), logs.get_finished_logs()


def requests(**options):
    """The same as OTLP export requests."""
    spans, logs = run(**options)
    return encode_spans(spans), encode_logs(logs)
