import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakline.text.fingerprints import fingerprint
from leakline.text.masking import opening


def excerpt_of(text):
    return opening(fingerprint([(b"", text)], keep_plain=True)[0])


@given(st.text(max_size=200))
def test_an_excerpt_is_at_most_a_quarter_of_its_text(text):
    assert len(excerpt_of(text)) <= min(16, len(text) // 4)


@pytest.mark.parametrize(
    "secret", ["sk-9fQ27xLmP04aZ81bT", "a.lindqvist@example.org", "hunterhunterhunter"]
)
def test_an_excerpt_shows_nothing_of_a_key_or_an_address(secret):
    assert set(excerpt_of(f"{secret} {'and more ' * 20}")) <= {"•"}
