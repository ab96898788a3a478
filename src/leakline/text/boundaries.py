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


_NEWLINE, _STOP, _AFTER_A_STOP, _WIDE_STOP, _QUOTE, _OPENING, _CLOSING = (1 << n for n in range(7))


def _sign_table() -> NDArray[np.uint8]:
    """By code point, which kinds of sign a character is."""
    table = np.zeros(0x110000, np.uint8)
    for kind, characters in {
        _NEWLINE: "\n\r\x85\u2028\u2029",
        _STOP: ".!?\u061f\u0964",
        _AFTER_A_STOP: " \t\"')",
        _WIDE_STOP: "\u3002\uff01\uff1f",
        _QUOTE: "\"'",
        _OPENING: "[{",
        _CLOSING: ",:]}",
    }.items():
        table[[*map(ord, characters)]] |= kind
    return table


_SIGNS = _sign_table()


def word_marks(letters: Letters, starts: Indices, firsts: Indices) -> NDArray[np.uint8]:
    """The marks of the words that begin at `starts`. Those at `firsts` each open a text."""
    classes, points = letters.classes, letters.points
    signs = np.flatnonzero((classes < IDEOGRAPH) & (classes != SPACE))
    sign = points[signs]
    before, after = points.take(signs - 1, mode="wrap"), points.take(signs + 1, mode="clip")
    kind, kind_before, kind_after = _SIGNS.take(sign), _SIGNS.take(before), _SIGNS.take(after)
    newline, after_newline = kind & _NEWLINE > 0, kind_before & _NEWLINE > 0
    stop = (kind & _STOP > 0) & (kind_after & _AFTER_A_STOP > 0) | (kind & _WIDE_STOP > 0)
    quote = (kind & _QUOTE > 0) & (kind_before & _OPENING | kind_after & _CLOSING > 0)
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
    marks |= (capital | (classes.take(starts) == DIGIT)) * np.uint8(NAME)
    return marks
