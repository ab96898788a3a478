import pytest

from leakline.sources.stores.prober.collisions import colliding_pairs


@pytest.mark.parametrize(
    "pair",
    [
        ("1", "10"),
        ("acme", "acme.eu"),
        ("ann", "joann"),
        ("eve", "Eve"),
        ("jose", "josé"),
        ("a_b", "a-b"),
        ("a_b", "axb"),
        ("a.b", "axb"),
        ("z%", "zoe"),
    ],
)
def test_look_alikes_ask_for_each_other_and_no_one_else_does(pair):
    assert set(colliding_pairs([*pair, "kim", "lou"])) == {pair, pair[::-1]}


def test_a_wildcard_is_the_first_to_ask():
    assert colliding_pairs(["*", "kim", "lou"])[:2] == [("*", "kim"), ("*", "lou")]


def test_pairs_grow_with_the_ids_not_with_their_square():
    ids = [f"user_{number}" for number in range(2000)]
    assert len(ids) < len(colliding_pairs(ids)) < 3 * len(ids)
