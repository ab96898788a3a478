"""Which tokens identify someone or something on their own: addresses, keys, order numbers."""

import math
import re
import unicodedata
import zlib
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

SHORTEST = 6
SHORTEST_OF_LETTERS = 16
SHORTEST_GROUPED = 9

_EMAIL = re.compile(r"([\w.+-]+)@([\w-]+(?:\.[\w-]+)+)")
_ROLE_MAILBOX = re.compile(
    r"admin|billing|careers|contact|events|feedback|hello|help|hr|info|jobs|news(letter)?|"
    r"no-?reply|office|press|privacy|sales|security|service|support|team"
)
_YEAR = r"(?:19|20)\d\d"
_ORDINARY = re.compile(
    rf"""
      {_YEAR}[-.]?[01]\d[-.]?[0-3]\d(?:[t_-]\d*z?)?   # a date, perhaps with the start of a time
    | \d\d?[-.]\d\d?[-.]{_YEAR}
    | \d{{1,4}}[- ]\d{{1,4}}                          # a range, or two numbers in a row
    | \d*\.\d+[a-z]*(?:[+-]\d\d)?                     # a decimal, or the end of a time
    | v?\d\d?(?:\.\d+){{1,2}}(?:[.-]?[a-z]+\d*)?      # a version
    | \d{{1,4}}-\d{{1,4}}[a-z]+                       # a range of quantities
    | [1-9]\d{{0,2}}0{{4,}}                           # a round number
    """,
    re.VERBOSE,
)
_WELL_KNOWN = re.compile(
    r"(?:aes|base|cve|cwe|ecma|float|ieee|iec|iso|rfc|rsa|sha|u?int|utf|x86)[-_.]?\d[\d.-]*"
    r"|(?:0\.0|10\.0|127\.0|192\.168|255\.255)\.\d+\.\d+|([18])(?:\.\1){3}"
)
"""Standards, and the addresses that every network has."""
_MODEL_NUMBER = re.compile(r"[a-z]{1,4}-?[1-9]\d?00[a-z]{1,3}\d?")
"""A product such as "WH-1000XM5". Makers choose round numbers, which a serial number rarely has."""
_PHONE = re.compile(r"[2-9]\d\d-\d{3}[1-9]")
"""What is left of a North American number after its area code. A range would end in 0."""
_WORDY_PART = re.compile(rf"[a-z]*(?:\d{{1,2}}|{_YEAR})?|\d{{1,2}}[a-z]+|{_YEAR}[a-z]+")
_MADE_UP = re.compile(r"\D*(?:0?123(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?|(\d)\1+)\D*|.*555123.*")
_ONSET = "(?:[bcfgps]l|[bcdfgpt]r|[cpstw]h|thr|s[ckmnptw]|s[cpt]r|[dt]w|kn|wr|qu|[^aeiouy])"
_CODA = "(?:[lmnr]?(?:ght|[cpst]h|ck|st|[bdfgkmnpstxz])?s?|w)"
_QUANTITY = re.compile(rf"\d{{1,4}}(?:[a-z]{{1,4}}|(?:{_ONSET}?[aeiouy]{{1,3}}+{_CODA}){{1,4}})")
"""A number with a unit or a word, as in "250mg" or "3nights", and not a code such as "5rjuhk"."""
_LONG_WORD = re.compile(f"[A-Za-z]{{{SHORTEST_OF_LETTERS},}}")
_SEPARATORS = re.compile(r"[\W_]+")
_FIXED = re.compile(r"^\D{2,}(?=\d{3})|[\W_]")
"""Letters in front, as in "ORD-48213" or "RTX4090", name the scheme and are no secret."""
_DIGIT = re.compile(r"\d")
_SHOUTED = re.compile(rf"[a-z]+{_YEAR}|covid19|\d+(?:[kmgt]b|[ap]m|usd|eur)")
"""Ordinary words that are often written in capitals."""
_NUMBER_THEN_LETTERS = re.compile(r"\d+[a-z]{5,7}")
_DIGIT_NATS, _LETTER_NATS = math.log(10), math.log(26)
_MOST_NATS = 24


class Identifier(NamedTuple):
    family: int
    """A number that identifiers of one scheme share, as "HAT113" and "HAT207" do. Which families
    are public, as flight and product numbers are, is learnt from how their members are held."""
    entropy: int
    """How unlikely two people are to come by it independently, in nats."""


@lru_cache(maxsize=1 << 16)
def classify(token: str) -> Identifier | None:
    """None if `token` is no identifier."""
    token = unicodedata.normalize("NFKC", token).replace("\0", "")
    folded = token.casefold()
    if email := _EMAIL.fullmatch(folded):
        return None if _ROLE_MAILBOX.fullmatch(email[1]) else _of_scheme(f"@{email[2]}", _MOST_NATS)
    if any(map(_is_random, _LONG_WORD.findall(token))):
        return _of_scheme(f"{len(token)} characters", _MOST_NATS)
    if not _is_code(token, folded):
        return None
    variable = _FIXED.sub("", folded)
    nats = sum(_DIGIT_NATS if character.isdigit() else _LETTER_NATS for character in variable)
    return _of_scheme(_DIGIT.sub("9", folded), nats)


def _of_scheme(scheme: str, nats: float) -> Identifier:
    return Identifier(zlib.crc32(scheme.encode(errors="replace")), min(_MOST_NATS, round(nats)))


def _is_random(letters: str) -> bool:
    """A key or a password, as against a long word or a name such as getReservationDetails."""
    if letters.isupper():
        return len(letters) >= 20
    flips = sum(a.isupper() != b.isupper() for a, b in pairwise(letters))
    vowels = sum(letter in "aeiouy" for letter in letters.lower())
    return flips > 2 * vowels or flips >= 0.45 * len(letters) or vowels <= 0.15 * len(letters)


def _is_code(token: str, folded: str) -> bool:
    parts = _SEPARATORS.split(folded)
    if _MADE_UP.fullmatch("".join(parts)) or _WELL_KNOWN.fullmatch(folded):
        return False
    if _MODEL_NUMBER.fullmatch(folded):
        return False
    if _PHONE.fullmatch(folded):
        return True
    if len(parts) == 1 and token.isupper() and len(token) <= 8:
        # A booking code such as 5RJUHK. In lower case it would pass for a quantity or a word.
        return not _SHOUTED.fullmatch(folded)
    if _ORDINARY.fullmatch(folded) or _QUANTITY.fullmatch(folded):
        return False
    if _NUMBER_THEN_LETTERS.fullmatch(folded):
        return True
    if all(part.isdigit() for part in parts):
        return sum(map(len, parts)) >= 7
    # "covid-19", "gpt-4o-mini" and "report_2022.pdf" are words with a small number among them.
    return not all(_WORDY_PART.fullmatch(part) for part in parts)
