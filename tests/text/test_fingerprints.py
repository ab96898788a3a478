from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leakline.text import segments
from leakline.text.decoding import decode
from leakline.text.fingerprints import WORD, fingerprint, word_hashes

AWKWARD = st.text(st.sampled_from("aB9 \n\\un%2F=+-@.é\u0301膝\ud800\0"), max_size=80) | st.text()


def one(text):
    return fingerprint([(b"", text)])[0]


@given(AWKWARD)
def test_decoding_keeps_every_offset(text):
    assert len(decode(text)) == len(text)


@given(st.lists(AWKWARD, min_size=1, max_size=5))
def test_a_fingerprint_does_not_depend_on_its_batch(texts):
    assert fingerprint([(b"", text) for text in texts]) == [one(text) for text in texts]


def test_words_carry_their_offsets():
    text = 'He said \\"Caf\\u00e9\\", twice'
    words = np.frombuffer(one(text).words, WORD).tolist()
    assert [text[start : start + size][:4] for _, start, size in words] == [
        "He",
        "said",
        "Caf\\",
        "twic",
    ]


def test_case_accents_and_width_are_folded():
    assert word_hashes(one("ＣＡＦÉ Straße")).tolist() == word_hashes(one("cafe STRASSE")).tolist()


def test_no_stopword_is_lost_to_another_in_its_slot():
    listed = Path(segments.__file__).with_name("stopwords.txt").read_text(encoding="utf-8")
    assert not segments.terms_of(one(listed))
    assert len(segments.terms_of(one("the orchids of the balcony"))) == 2
