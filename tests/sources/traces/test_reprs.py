import random

import pytest

from leakline.sources.traces.reprs import from_repr


def test_any_literal_is_read_back():
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("a '\"\\\n\x00é\u200b\U000e0001🙂:,>()", k=rng.randrange(6)))

    def value(depth):
        match rng.randrange(4 if depth else 2):
            case 0:
                return text()
            case 1:
                return rng.choice([None, True, False, 7001])
            case 2:
                return [value(depth - 1) for _ in range(rng.randrange(4))]
        return {text(): value(depth - 1) for _ in range(rng.randrange(4))}

    for literal in (value(3) for _ in range(500)):
        assert from_repr(repr(literal)) == literal


def test_objects_become_their_fields():
    spelt = "Row(_id=UUID('7f'), role=<Role.USER: 'user'>, call=<function f.<locals>.g at 0x7f>)"
    assert from_repr(spelt) == {"id": "7f", "role": "user", "call": None}


@pytest.mark.parametrize("text", ["Row(id='a", "Row(id='a') and more", "[" * 1000, "{'a' @ 1}"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"repr|ends|follows"):
        from_repr(text)
