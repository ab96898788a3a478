import io

from opentelemetry.sdk.trace.export import ConsoleSpanExporter

from tests.sources.traces.formats.story import assert_told, tell


def printed(**options):
    tell(ConsoleSpanExporter(out=(out := io.StringIO()), **options))
    return out.getvalue()


def test_the_sdks_exporter(spans):
    assert_told(spans(printed()))


def test_one_span_a_line(spans):
    assert_told(spans(printed(formatter=lambda span: span.to_json(indent=None) + "\n")))


def test_the_programs_other_output_is_reported_and_costs_no_span(read):
    found, gaps = read("starting\n" + printed().replace("\n}\n", "\n}\n[INFO] served\n", 1))
    assert_told(found)
    assert [gap.kind for gap in gaps] == ["damaged_record"] * 2
    assert gaps[0].line == 1
