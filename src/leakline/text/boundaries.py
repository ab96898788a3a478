"""What stands between two words: the marks at which a text is cut into segments."""

import numpy as np
from numpy.typing import NDArray

from leakline.model.masks import MASKED
from leakline.text.letters import DIGIT, IDEOGRAPH, SPACE, Indices, Letters

PUNCTUATION, SENTENCE, LINE, VALUE, PARAGRAPH, BULLET, NAME, MASK = (1 << bit for bit in range(8))
"""A word's marks. Before it stands punctuation, the end of a sentence, a line break, the edge of a
JSON string, an empty line, or a sign that opens its line. NAME: it begins with a digit, or with a
capital in the middle of a sentence. MASK: a scrubber removed something before it."""
ANY_SEGMENT = SENTENCE | LINE | VALUE


def _points(characters: str) -> NDArray[np.intp]:
    return np.array([ord(character) for character in characters], np.intp)


_NEWLINES = _points("\n\r\x85\u2028\u2029")
_STOPS, _AFTER_A_STOP = _points(".!?\u061f\u0964"), _points(" \t\"')")
_WIDE_STOPS = _points("\u3002\uff01\uff1f")
_QUOTES, _OPENING, _CLOSING = _points("\"'"), _points("[{"), _points(",:]}")


def word_marks(letters: Letters, starts: Indices, firsts: Indices) -> NDArray[np.uint8]:
    """The marks of the words that begin at `starts`. Those at `firsts` each open a text."""
    classes, points = letters.classes, letters.points
    signs = np.flatnonzero((classes < IDEOGRAPH) & (classes != SPACE))
    sign = points[signs]
    before, after = points.take(signs - 1, mode="wrap"), points.take(signs + 1, mode="clip")
    newline, after_newline = np.isin(sign, _NEWLINES), np.isin(before, _NEWLINES)
    stop = np.isin(sign, _STOPS) & np.isin(after, _AFTER_A_STOP) | np.isin(sign, _WIDE_STOPS)
    quote = np.isin(sign, _QUOTES) & (np.isin(before, _OPENING) | np.isin(after, _CLOSING))
    # A hyphen or an apostrophe between two letters is part of the words.
    around = np.minimum(classes.take(signs - 1, mode="wrap"), classes.take(signs + 1, mode="clip"))
    inner = (around > IDEOGRAPH) & ~newline
    kinds = (
        PUNCTUATION * ~inner
        | SENTENCE * stop
        | LINE * newline
        | VALUE * quote
        | PARAGRAPH * (newline & (before == ord("\n")))
        | MASK * (sign == ord(MASKED))
        | BULLET * (after_newline & ~newline)
    )
    marks = np.zeros(len(starts) + 1, np.uint8)
    np.bitwise_or.at(marks, np.searchsorted(starts, signs), kinds.astype(np.uint8))
    marks = marks[:-1]
    marks[firsts] = LINE
    capital = letters.is_capital(starts) & (marks & ANY_SEGMENT == 0)
    marks[capital | (classes[starts] == DIGIT)] |= NAME
    return marks
