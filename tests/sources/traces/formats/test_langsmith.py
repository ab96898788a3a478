"""The runs come from LangChain's real tracer. The hosted service is not run."""

import json

import pyarrow
import pyarrow.parquet
import pytest
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import LangChainTracer
from langsmith import Client
from requests import Response, Session

IDS = {"user_id": "alice", "thread_id": "t-1"}
PROJECT = "0d9f0a3e-52f4-4a53-8a37-5f6b2d1c7e10"


class Service(Session):
    """Keeps what the SDK sends, as the service does."""

    def __init__(self):
        super().__init__()
        self.runs = {}

    def request(self, method, url, data, **options):
        sent = {key: value for key, value in json.loads(data).items() if value is not None}
        self.runs.setdefault(sent["id"], {"session_id": PROJECT}).update(sent)
        response = Response()
        response.status_code, response._content = 200, b"{}"
        return response


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("At the depot", id="m1", metadata={"owner": "bob"})]


@pytest.fixture(scope="module")
def runs():
    def desk(question):
        Shelf().invoke(question)
        model = FakeListChatModel(responses=["Soon"])
        return model.invoke([("system", "Be kind"), ("human", question)]).content

    service = Service()
    client = Client(
        "http://127.0.0.1",
        api_key="-",
        session=service,
        auto_batch_tracing=False,
        omit_traced_runtime_info=True,
    )
    config = {"callbacks": [LangChainTracer(client=client)], "metadata": IDS}
    RunnableLambda(desk).invoke("Where is it?", config)
    return list(service.runs.values())


def test_runs_become_spans(spans, runs):
    root, retriever, model = spans("\n".join(map(json.dumps, runs)))
    assert [span.kind for span in (root, retriever, model)] == ["CHAIN", "RETRIEVER", "LLM"]
    assert {retriever.parent_id, model.parent_id, model.trace_id} == {root.span_id}
    assert root.start < retriever.start < model.end < root.end
    assert root.attributes == {
        "input.value": "Where is it?",
        "output.value": "Soon",
        "metadata": IDS,
    }
    assert retriever.attributes["retrieval.documents.0.document.content"] == "At the depot"
    assert retriever.attributes["retrieval.documents.0.document.metadata"] == {"owner": "bob"}
    assert model.attributes["llm.input_messages.0.message.role"] == "system"
    assert model.attributes["llm.input_messages.1.message.content"] == "Where is it?"


def test_the_project_is_not_taken_for_a_session(spans, runs):
    assert PROJECT not in repr(spans(runs))


def test_a_page_a_tree_and_runs_without_a_trace_id(spans, runs):
    expected = spans(runs)
    assert spans({"runs": runs, "cursors": {}}) == expected
    assert spans(runs[0] | {"child_runs": runs[1:]}) == expected
    assert spans([run | {"trace_id": None} for run in runs]) == expected


def test_a_bulk_export_with_json_in_its_cells(spans, runs, tmp_path):
    rows = [
        {"parent_run_id": None}
        | {key: json.dumps(v) if isinstance(v, dict) else v for key, v in run.items()}
        for run in runs
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "runs")
    assert spans(tmp_path / "runs") == spans(runs)


def test_version_2_names_ancestors_and_keeps_metadata_at_the_top(spans, runs):
    items = [
        {key: run[key] for key in ("id", "name", "start_time", "end_time", "inputs", "outputs")}
        | {
            "run_type": run["run_type"].upper(),
            "parent_run_ids": [run["parent_run_id"]] if "parent_run_id" in run else [],
            "metadata": run["extra"]["metadata"],
            "thread_id": "a UUID that the service derives",
            "ls_user_id": "the developer",
        }
        for run in runs
    ]
    assert spans({"items": items, "next_cursor": None}) == spans(runs)


def test_posts_and_patches_make_one_span_each(spans, runs):
    ended = ("end_time", "outputs")
    posts = [{key: value for key, value in run.items() if key not in ended} for run in runs]
    patches = [
        {"run_type": None} | {key: run[key] for key in ("id", "dotted_order", *ended)}
        for run in runs
    ]
    expected = spans(runs)
    assert spans({"post": posts, "patch": patches}) == expected
    assert spans([{"post": posts}, {"patch": patches}]) == expected
    assert spans("\n".join(map(json.dumps, posts + patches))) == expected
    assert [span.end for span in spans({"post": posts})] == [None] * 3
