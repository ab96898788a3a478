"""Backends that cannot be installed, built from their API specifications and SDKs.

Each keeps finished spans of the OpenTelemetry SDK, and answers as the real service documents it.
ClickHouse's queries are run by the real engine, through chDB.
"""

import base64
import json
import re
import threading
from collections import defaultdict
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from leakline.model.time import iso, to_nanoseconds
from tests.sources.backends.traffic import SECOND, otlp_json

KEY = "a-secret-key"


class StandIn(ThreadingHTTPServer):
    """`trouble(path, query)` may answer a request in its place, with (status, body, headers)."""

    kind = ""
    project = "shop"
    env = {}
    credentials = {}
    """The variables that a user would set, and the headers that they must lead to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.spans, self.requests = [], []
        self.trouble = lambda path, query: None
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.kind}+{self.origin}/{self.project}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add(self, spans):
        self.spans += spans

    def newest_first(self, since, until):
        since, until = (t if isinstance(t, int) else _nanoseconds(t) for t in (since, until))
        found = [span for span in self.spans if since <= span.start_time < until]
        return sorted(found, key=lambda span: -span.start_time)

    def traces(self, spans):
        """The whole traces that `spans` belong to, by id."""
        whole = defaultdict(list)
        for span in self.spans:
            whole[_trace(span)].append(span)
        return {_trace(span): whole[_trace(span)] for span in spans}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path, query = unquote(url.path), json.loads(body) if body else dict(parse_qsl(url.query))
        server.requests.append((self.command, path, query, self.headers))
        if any(self.headers[name] != value for name, value in server.credentials.items()):
            answer = 401, {}
        else:
            answer = server.trouble(path, query) or server.answer(path, query) or (404, {})
        status, reply, headers = (
            (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        )
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_POST = do_HEAD = do_GET  # noqa: N815 - the standard library's names

    def log_message(self, *_):
        pass


def _nanoseconds(text):
    return to_nanoseconds(datetime.fromisoformat(text))


def _trace(span):
    return f"{span.context.trace_id:032x}"


def _id(context):
    return context and f"{context.span_id:016x}"


def _page(rows, cursor, size):
    start = int(cursor or 0)
    return rows[start : start + size], str(start + size) if start + size < len(rows) else None


def _basic(pair):
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


class Langfuse(StandIn):
    kind = "langfuse"
    env = {"LANGFUSE_PUBLIC_KEY": "pk-lf-1", "LANGFUSE_SECRET_KEY": KEY}
    credentials = _basic(f"pk-lf-1:{KEY}")
    metadata = {}

    def answer(self, path, query):
        if path == "/api/public/projects":
            return {"data": [{"id": "p1", "name": "shop"}]}
        return self.listing(path, query)

    def listing(self, path, query):
        if path != "/api/public/v2/observations":
            return None
        assert int(query["limit"]) <= 1000
        spans = self.newest_first(query["fromStartTime"], query["toStartTime"])
        page, cursor = _page(spans, query.get("cursor"), min(int(query["limit"]), 10))
        rows = [self.row(span) | self.chosen(span, query) for span in page]
        return {"data": rows, "meta": {"cursor": cursor} if cursor else {}}

    def row(self, span):
        return {
            "id": _id(span.context),
            "traceId": _trace(span),
            "parentObservationId": _id(span.parent),
            "type": "GENERATION" if span.parent else "AGENT",
            "startTime": iso(span.start_time),
            "endTime": iso(span.end_time),
        }

    def chosen(self, span, query):
        whole = query.get("expandMetadata", "").split(",")
        groups = {
            "basic": {"name": span.name, "userId": span.attributes.get("user.id", "")},
            "io": {key: span.attributes.get(f"{key}.value") for key in ("input", "output")},
            "metadata": {
                "metadata": {k: v if k in whole else v[:200] for k, v in self.metadata.items()}
            },
        }
        asked = query.get("fields", "basic").split(",")
        return {key: value for name in asked for key, value in groups.get(name, {}).items()}


class Langfuse3(Langfuse):
    def listing(self, path, query):
        if path == "/api/public/observations":
            spans = self.newest_first(query["fromStartTime"], query["toStartTime"])
            rows = [self.row(span) | self.chosen(span, {"fields": "io"}) for span in spans]
        elif path == "/api/public/traces":
            rows = [
                {"id": _trace(span), "timestamp": iso(span.start_time), "observations": ["id"]}
                | {"userId": span.attributes["user.id"]}
                for span in self.newest_first(query["fromTimestamp"], query["toTimestamp"])
                if not span.parent
            ]
        else:
            return None
        assert int(query["limit"]) <= 100
        page = int(query["page"])
        meta = {"page": page, "totalPages": -(-len(rows) // 10)}
        return {"data": rows[page * 10 - 10 : page * 10], "meta": meta}


class LangSmith(StandIn):
    kind = "langsmith"
    env = {"LANGSMITH_API_KEY": KEY}
    credentials = {"X-Api-Key": KEY}
    project_id = "0d9f0a3e-52f4-4a53-8a37-5f6b2d1c7e10"

    def answer(self, path, query):
        if path == "/api/v1/sessions":
            return 200, [{"id": self.project_id}] if query["name"] == "shop" else []
        return self.listing(path, query)

    def listing(self, path, query):
        from langsmith.types import RunQueryV2Params, RunSelectField

        if path != "/api/v2/runs/query":
            return None
        assert query.keys() <= RunQueryV2Params.__annotations__.keys()
        assert set(query["selects"]) <= set(RunSelectField.__args__)
        assert query["project_ids"] == [self.project_id]
        spans = self.newest_first(query["min_start_time"], query["max_start_time"])
        page, cursor = _page(spans, query.get("cursor"), 10)
        return {"items": [self.run(span, query["selects"]) for span in page], "next_cursor": cursor}

    def run(self, span, fields):
        given = span.attributes["input.value"]
        run = {
            "id": _id(span.context),
            "trace_id": _trace(span),
            "parent_run_ids": [_id(span.parent)] if span.parent else [],
            "name": span.name,
            "run_type": "LLM" if span.parent else "CHAIN",
            "start_time": iso(span.start_time),
            "end_time": iso(span.end_time),
            "inputs": json.loads(given) if span.parent else {"input": given},
            "outputs": {"output": "Noted."},
            "extra": {"metadata": {"user_id": span.attributes.get("user.id")}},
        }
        return {key: run[key] for key in map(str.lower, fields) if key in run}


class LangSmith1(LangSmith):
    def listing(self, path, query):
        if path != "/api/v1/runs/query":
            return None
        assert query["session"] == [self.project_id]
        until = re.fullmatch(r'lt\(start_time, "(.*)"\)', query["filter"])[1]
        page, cursor = _page(self.newest_first(query["start_time"], until), query.get("cursor"), 10)
        runs = [self.run(span, query["select"]) for span in page]
        return {"runs": runs, "cursors": {"next": cursor}}


class Jaeger(StandIn):
    kind = "jaeger"

    def answer(self, path, query):
        if path == "/api/v3/services":
            return {"services": ["shop"]}
        if path != "/api/v3/traces":
            return None
        spans = self.newest_first(query["query.start_time_min"], query["query.start_time_max"])
        traces = [*self.traces(spans).values()][: int(query["query.search_depth"])]
        return traces and {"result": otlp_json([span for trace in traces for span in trace])}


class Tempo(StandIn):
    kind = "tempo"
    env = {"LEAKLINE_BACKEND_HEADERS": json.dumps({"X-Scope-OrgID": KEY})}
    credentials = {"X-Scope-OrgID": KEY}

    def answer(self, path, query):
        if path == "/api/search":
            start, end = int(query["start"]), int(query["end"])
            assert 0 < end - start <= 168 * 3600
            assert query["q"] in ("{}", '{ resource.service.name = "shop" }')
            ids = [*self.traces(self.newest_first(start * SECOND, end * SECOND))]
            hits = [{"traceID": id.lstrip("0")} for id in ids[: int(query["limit"])]]
            return ({"traces": hits} if hits else {}) | {"metrics": {}}
        if path.startswith("/api/v2/traces/"):
            wanted = path.rpartition("/")[2].zfill(32)
            return {"trace": otlp_json([span for span in self.spans if _trace(span) == wanted])}
        return None


class ClickHouse(StandIn):
    kind = "clickhouse"
    project = "otel"
    env = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD": KEY}
    credentials = _basic(f"reader:{KEY}")
    _TABLE = """CREATE TABLE otel.otel_traces (
        Timestamp DateTime64(9, 'Asia/Tokyo'), TraceId String, SpanId String, ParentSpanId String,
        SpanName LowCardinality(String), ServiceName LowCardinality(String),
        ResourceAttributes Map(LowCardinality(String), String),
        SpanAttributes Map(LowCardinality(String), String), Duration UInt64,
        Events Nested (Timestamp DateTime64(9), Name LowCardinality(String),
                       Attributes Map(LowCardinality(String), String))
    ) ENGINE = MergeTree ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))"""

    def __enter__(self):
        from chdb.session import Session

        self._session = Session()
        self._session.query("CREATE DATABASE otel")
        self._session.query(self._TABLE)
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self._session.close()

    def add(self, spans):
        rows = (
            {
                "Timestamp": iso(span.start_time),
                "TraceId": _trace(span),
                "SpanId": _id(span.context),
                "ParentSpanId": _id(span.parent) or "",
                "SpanName": span.name,
                "ServiceName": "shop",
                "SpanAttributes": dict(span.attributes),
                "Duration": span.end_time - span.start_time,
            }
            for span in spans
        )
        insert = "INSERT INTO otel.otel_traces SETTINGS date_time_input_format = 'best_effort'"
        self._session.query(f"{insert} FORMAT JSONEachRow {' '.join(map(json.dumps, rows))}")

    def answer(self, path, query):
        statement, _, format = query["query"].rpartition(" FORMAT ")
        params = {key[6:]: value for key, value in query.items() if key.startswith("param_")}
        try:
            return 200, self._session.query(statement, format, params=params).bytes()
        except RuntimeError as error:
            return 404 if "UNKNOWN_" in str(error) else 400, str(error).encode()


class S3(StandIn):
    """One bucket, `exports`, whose `files` are (content, time) by key."""

    def __init__(self):
        super().__init__()
        self.files = {}

    def answer(self, path, query):
        bucket, _, key = path[1:].partition("/")
        if bucket != "exports":
            return 404, b"<Error><Code>NoSuchBucket</Code></Error>"
        if key in self.files:
            content, time = self.files[key]
            first, last = re.findall(r"\d+", self.requests[-1][3]["Range"] or f"0-{len(content)}")
            return 200, content[int(first) : int(last) + 1], {"Last-Modified": iso(time)}
        if key:
            return 404, b"<Error><Code>NoSuchKey</Code></Error>"
        listed = [
            f"<Contents><Key>{key}</Key><LastModified>{iso(time)}</LastModified>"
            f"<Size>{len(content)}</Size></Contents>"
            for key, (content, time) in self.files.items()
            if key.startswith(query.get("prefix", ""))
        ]
        count = f"<KeyCount>{len(listed)}</KeyCount>"
        return 200, f"<ListBucketResult>{count}{''.join(listed)}</ListBucketResult>".encode()
