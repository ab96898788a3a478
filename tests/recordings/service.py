"""Stands in for the model, an OTLP collector and the hosted platforms, and keeps what they get."""

import base64
import gzip
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.recordings import model

_OTLP = {"/v1/traces": TracesData, "/v1/logs": LogsData}
_ID = re.compile(r'("(?:traceId|spanId|parentSpanId)": ")([^"]*)')
_WANDB = {
    "viewer": {"username": "developer", "entity": "larkfield"},
    "project": {"name": "shop"},
    "model": {"name": "shop"},
    "upsertModel": {"model": {"name": "shop"}},
}
_REPLIES = {
    "/info": {"version": "0", "batch_ingest_config": {"use_multipart_endpoint": False}
              | {"size_limit": 100, "size_limit_bytes": None, "scale_up_nthreads_limit": 1}
              | {"scale_up_qsize_trigger": 1000, "scale_down_nempty_trigger": 4}},
    "/graphql": {"data": _WANDB},
    "/server_info": {"min_required_weave_python_version": "0.0.0", "trace_server_version": "9.0.0"},
    "/obj/create": {"digest": "0" * 43, "object_id": "op"},
    "/files/create": {"digest": "0" * 43},
    "/file/create": {"digest": "0" * 43},
}  # fmt: skip
"""The least that lets LangSmith's and Weave's SDKs start."""


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._lines = []
        self._opik = {"traces": {}, "spans": {}}

    def answer(self, path, body):
        if path == "/v1/chat/completions":
            return model.complete(json.loads(body))
        if path in _OTLP:
            self._lines.append(_otlp_json(_OTLP[path].FromString(body)))
        elif path in ("/export", "/runs/batch", "/api/v2/llmobs"):  # MLflow, LangSmith, Datadog
            self._lines.append(body.decode().rstrip())
        elif path.endswith("/calls/complete"):  # Weave, whose exports list the same calls
            self._lines += map(json.dumps, json.loads(body)["batch"])
        elif kind := re.fullmatch(r"/api/v1/private/(traces|spans)/batch", path):
            for record in json.loads(body)[kind[1]]:
                self._opik[kind[1]][record["id"]] = record
        return _REPLIES.get(path, {})

    def export(self):
        """All that was sent. Opik's records are laid out as `opik export` writes them."""
        spans = self._opik["spans"].values()
        opik = (
            {"trace": trace, "spans": [span for span in spans if span["trace_id"] == trace_id]}
            for trace_id, trace in self._opik["traces"].items()
        )
        return "".join(f"{line}\n" for line in [*self._lines, *map(json.dumps, opik)])


@contextmanager
def serving():
    with Service() as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        yield service
        service.shutdown()


def _otlp_json(request):
    """As the Collector's file exporter writes it, with ids in hex."""
    text = json.dumps(MessageToDict(request, use_integers_for_enums=True))
    return _ID.sub(lambda id: id[1] + base64.b64decode(id[2]).hex(), text)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self._body()
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        path = self.path.partition("?")[0]
        answer = self.server.answer(path, body)
        protobuf = self.headers["Content-Type"] == "application/x-protobuf"
        reply = b"" if protobuf else json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/" + ("x-protobuf" if protobuf else "json"))
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def do_GET(self):
        self.do_POST()

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass
