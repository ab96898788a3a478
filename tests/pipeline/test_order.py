import tempfile
from contextlib import chdir

import msgspec
from hypothesis import given
from hypothesis import strategies as st

import leakline
from tests.pipeline.mixed import LEAKS, SPANS
from tests.traffic import leaks, write_spans


def judged(files):
    """The report, but for which file each span was in."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        report = leakline.scan([write_spans(f"f{n}.jsonl", f) for n, f in enumerate(files) if f])
    text = msgspec.json.encode(report).decode()
    for number in range(len(files)):
        text = text.replace(f"f{number}.jsonl", "file")
    return report, text


@given(st.data())
def test_order_duplication_and_splitting_change_nothing(data):
    numbers = range(len(SPANS))
    repeats = data.draw(st.lists(st.sampled_from(numbers), max_size=8))
    files = [[], [], []]
    for number in data.draw(st.permutations([*numbers, *repeats])):
        files[data.draw(st.integers(0, 2))].append(SPANS[number])
    report, text = judged(files)
    assert leaks(report.findings) == LEAKS
    assert text == judged([SPANS])[1]
