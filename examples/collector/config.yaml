# An OpenTelemetry Collector that sends traces to your backend, and a copy of them to Leakline.
# Before Collector 0.144, write `otlphttp` for `otlp_http`.
#
#   BACKEND_URL     your tracing backend's OTLP/HTTP address
#   COPY_TO_URL     Leakline's address, as in http://leakline:4318
#   COPY_TO_TOKEN   the value of LEAKLINE_SERVER_TOKEN there

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

processors:
  batch:
  # Prompts make spans large, and the default batch of 8,192 could pass Leakline's 64 MiB.
  batch/leakline:
    send_batch_size: 256
    send_batch_max_size: 256

exporters:
  otlp_http/backend:
    endpoint: ${env:BACKEND_URL}
  otlp_http/leakline:
    endpoint: ${env:COPY_TO_URL}
    compression: gzip
    headers:
      Authorization: Bearer ${env:COPY_TO_TOKEN}
    retry_on_failure:
      max_elapsed_time: 15m
    sending_queue:
      num_consumers: 1 # keeps batches in order, so that an owner is known before a leak arrives
      queue_size: 500

service:
  pipelines:
    # Sample and redact here only: Leakline cannot judge what it is not sent.
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlp_http/backend]
    traces/leakline:
      receivers: [otlp]
      processors: [batch/leakline]
      exporters: [otlp_http/leakline]
    # Some instrumentations keep a model call's messages in log records.
    logs/leakline:
      receivers: [otlp]
      processors: [batch/leakline]
      exporters: [otlp_http/leakline]
