import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakline.sources.traces.formats.cells import structure

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=4))
def test_a_repr_is_read_back(value):
    assert structure(repr(value)) == value


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('{"a": NaN}', {"a": None}),
        ("{'a': nan, 'b': -1.5}", {"a": None, "b": -1.5}),
        ("{'a': array(['x'], dtype=object), 'b': np.float64(0.5)}", {"a": ["x"], "b": 0.5}),
        ("[{'a': 1}\n {'a': 2}]", [{"a": 1}, {"a": 2}]),
        (repr(["a, b" * 300_000]), ["a, b" * 300_000]),
    ],
    ids=range(5),
)
def test_what_dataframes_write(cell, value):
    assert structure(cell) == value


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cell",
    [
        "[see above]",
        "[1or 2]",
        r"['\d']",
        "[f'{1}']",
        "[" * 10**5,
        "[" + "1+" * 10**6 + "1]",
        "[''' ' ''', " + "1+" * 10**6 + "1, ' ']",
    ],
    ids=range(7),
)
def test_anything_else_stays_text(cell):
    assert structure(cell) is cell


def test_nothing_in_a_cell_is_run(tmp_path):
    structure(f"[open({str(tmp_path / 'made')!r}, 'w')]")
    assert not (tmp_path / "made").exists()
