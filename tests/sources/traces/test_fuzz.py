"""Seeded damage inside the attributes that real frameworks recorded: messages, JSON and reprs."""

import random
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from msgspec import structs

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import read_traces
from leakline.sources.traces.reprs import from_repr
from tests.fuzzing import ROUNDS, with_an_odd_value, with_damaged_text
from tests.sources.traces.reducing import reducer

RECORDINGS = sorted((Path(__file__).parents[2] / "recordings/data").glob("*.leaking.gz"))
REPR = "[Row(_id=UUID('7f'), role=<Role.USER: 'user'>, parts={'a': ('it\\'s\\xe9', -1.5, None)})]"


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_a_span_with_a_damaged_payload_is_still_reduced(recording):
    chance, reduce = random.Random(recording.name), reducer().reduce
    packed = [
        (span, key)
        for span in read_traces(str(recording))
        if isinstance(span, RawSpan)
        for key, value in span.attributes.items()
        if isinstance(value, str) and len(value) > 20
    ]
    for span, key in chance.choices(packed, k=ROUNDS):
        damage = with_an_odd_value if span.attributes[key][0] in "[{" else with_damaged_text
        value = str(damage(span.attributes[key], chance)).encode(errors="replace").decode()
        reduced = reduce(structs.replace(span, attributes={**span.attributes, key: value}))
        assert reduced.span_id == span.span_id
        msgspec.msgpack.encode(reduced)  # fails on a lone surrogate or a stray type


def test_a_damaged_repr_is_read_as_plain_values_or_refused():
    chance, read = random.Random(0), 0
    for _ in range(10 * ROUNDS):
        with suppress(ValueError):
            value = from_repr(with_damaged_text(REPR, chance))
            read += 1
            assert msgspec.json.decode(msgspec.json.encode(value)) == value
    assert 0 < read < 10 * ROUNDS
