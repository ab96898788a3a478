import pytest
from langchain_core.runnables import RunnableLambda
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import set_span_in_context, use_span

from leakline import Sensor, acting_as
from tests.apps.support_desk import USERS, serve_users
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, crossings


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def provider(exporter):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


@pytest.fixture
def traced(provider, store):
    with Sensor(tracer_provider=provider) as sensor:
        provider.add_span_processor(sensor.span_processor())
        sensor.watch(store)
        yield sensor


def by_name(exporter):
    return {span.name: span for span in exporter.get_finished_spans()}


@pytest.mark.parametrize("bug", [None, "identity", "filter"])
def test_a_real_app_is_judged_from_its_spans(sensor, bug):
    run = serve_users(sensor.span_processor(), bug=bug)
    report = sensor.report()
    wronged = {(run.last_user, user) for user in USERS if user != run.last_user}
    assert crossings(report) == (wronged if bug else set())
    assert report.coverage.judged_traces == len(USERS)


def test_a_memory_call_becomes_a_span_without_content(traced, provider, exporter, store):
    tracer = provider.get_tracer("app")
    with (
        tracer.start_as_current_span("request", attributes={"user.id": "bob"}),
        tracer.start_as_current_span("tool"),
    ):
        store.search(ALICE, query="allergies")
        store.put(BOB, "new", {"content": "Collects maps of Tasmania"})
    report, spans = traced.report(), by_name(exporter)
    search, tool = spans["langgraph.search"], spans["tool"]
    assert search.parent.span_id == tool.context.span_id
    assert tool.start_time <= search.start_time <= search.end_time <= tool.end_time
    assert dict(search.attributes) == {
        "gen_ai.operation.name": "search_memory",
        "user.id": "bob",
        "leakline.served": 2,
        "leakline.written": 0,
        "retrieval.documents.0.document.id": "memories/alice/k0",
        "retrieval.documents.1.document.id": "memories/alice/k1",
    }
    assert "langgraph.batch" not in spans
    assert "Tasmania" not in spans["langgraph.put"].to_json()
    assert (crossings(report), report.coverage.spans) == (ALICE_TO_BOB, 2)
    places = [place for finding in report.findings for place in finding.exposures]
    assert [place.span_id for place in places] == [f"{search.context.span_id:016x}"] * 2


def test_the_user_on_the_root_is_found_from_any_depth(traced, provider, store):
    tracer = provider.get_tracer("app")
    span = root = tracer.start_span("request")
    for _ in range(100):
        span = tracer.start_span("step", set_span_in_context(span))
    root.set_attribute("user.id", "bob")
    with use_span(span):
        store.search(ALICE)
    assert crossings(traced.report()) == ALICE_TO_BOB


def test_a_span_does_not_pass_the_filter_off_as_the_caller(traced, exporter, store):
    store.search(ALICE)
    traced.close()
    assert "user.id" not in by_name(exporter)["langgraph.search"].attributes


def test_under_langchain_the_parent_is_the_running_step(traced, provider, exporter, store):
    instrumentor = LangChainInstrumentor()
    instrumentor.instrument(tracer_provider=provider)
    try:
        with acting_as("bob"):
            RunnableLambda(lambda _: len(store.search(BOB)), name="recall").invoke("")
    finally:
        instrumentor.uninstrument()
    assert provider.force_flush()
    spans = by_name(exporter)
    assert spans["langgraph.search"].parent.span_id == spans["recall"].context.span_id


def test_a_failing_processor_of_the_hosts_costs_no_finding(traced, provider, store):
    class Failing(SpanProcessor):
        def on_end(self, span):
            raise RuntimeError

    provider.add_span_processor(Failing())
    with acting_as("bob"):
        store.search(ALICE)
    assert crossings(traced.report()) == ALICE_TO_BOB


def test_the_sensor_outlives_the_provider(traced, provider, store):
    provider.shutdown()
    with acting_as("bob"):
        store.search(ALICE)
    assert crossings(traced.report()) == ALICE_TO_BOB


def test_spans_made_by_a_probe_are_not_judged(traced, provider, exporter):
    def recall(user, query):
        provider.get_tracer("app").start_span("recall").end()
        return [query]

    traced.probe(recall)
    assert "recall" in by_name(exporter)
    assert traced.report().coverage.spans == 0
