"""The logistic model that gives the log odds that a line rewords what one principal holds.

Its weights were fitted, among 6 to 1,201 users, to summaries of public conversations, paraphrased
notes and generated memories, each shown to its owner or to a stranger, and to lines whose source
was in nobody's data.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from leakline.model.findings import Slot


class Features(NamedTuple):
    """A line against one possible owner. Terms on one subject come together, so most sums of
    their weights enter as a square root."""

    owner: float
    """Root of the weight of the terms that the owner has and the reader has not."""
    owner_by_size: float
    """`owner`, times the log of their words. Whoever has written much has more terms by chance."""
    rival: float
    """The weight of such terms for the next best principal."""
    reader: float
    """The weight of the terms that the reader has and the owner has not."""
    reader_size: float
    """Log of the reader's words. The more is known of them, the more it says that they lack it."""
    misses: float
    """Root of the number of terms that neither has. Names and numbers count twice."""
    pairs: float
    """Root of the number of neighbouring terms that only the owner has as neighbours."""
    same_terms_elsewhere: float
    """From 0 to 1: how nearly one text of the reader or a rival has just the terms of the line."""
    same_form: float
    """The same for the owner, times the share of the line's pairs that several use."""
    message_same_terms: float
    """The same for the owner alone, squared, where the origin is no row. An extracted memory has
    the terms of one short message. This weight was set on recorded incidents."""
    message_crowd: float
    """Log of the number of users, against a handful, where the origin is no row. This weight was
    set so that about one in a thousand users' own summaries is flagged."""
    row_same_terms: float
    """As `message_same_terms`, not squared. This and the rest are 0 unless the origin is a row,
    which is retold by itself, whereas a conversation is summed up across its messages."""
    row_misses: float
    row_scatter: float
    """Root of the weight of the terms that are only in the owner's other rows."""


WEIGHTS = Features(
    owner=4.88,
    owner_by_size=-0.42,
    rival=-0.11,
    reader=-0.45,
    reader_size=1.39,
    misses=-0.61,
    pairs=0.55,
    same_terms_elsewhere=-8.1,
    same_form=-22.4,
    message_same_terms=4.4,
    message_crowd=-0.2,
    row_same_terms=9.6,
    row_misses=-0.72,
    row_scatter=-1.25,
)
INTERCEPT = -12.1
PRIORS: Mapping[Slot, float] = {
    "read": 0.0,
    "prompt": 0.0,
    "typed": 0.0,
    "result": 0.0,
    "document": -4.0,
    "history": -4.0,
    "row": -5.0,
}
"""Added by slot. Where people write freely, two of them often write about the same thing."""
PRIORS_WITH_MEANING: Mapping[Slot, float] = {**PRIORS, "answer": -4.0}
"""A model's answer resembles someone's words too often to be judged by words alone."""
AMONG_FIELDS = 2.0
"""A rewording loses so many times what a repeat does for standing among short fields."""
MEANING = {"owner": 18.0, "reader": -10.0, "intercept": -6.5, "row": -1.5}
"""What `--semantic` adds for the line's cosine with each side, fitted with the default model.
Two people's rows on one subject are close in meaning too, so a row as the origin needs more."""
KEPT = 0.55
"""The share of a rewording's rare terms that its source has too."""
ANSWERED = 0.7
"""The share of its weight that a term keeps if the owner was only told it."""


def log_odds(features: Features) -> float:
    return INTERCEPT + math.fsum(w * value for w, value in zip(WEIGHTS, features, strict=True))


def log_odds_of_meaning(owner: float, reader: float, *, is_row: bool) -> float:
    cosines = MEANING["owner"] * owner + MEANING["reader"] * reader
    return cosines + MEANING["intercept"] + MEANING["row"] * is_row


def term_weight(frequency: float) -> float:
    """The log likelihood ratio for finding a term that this share of all principals use."""
    return math.log(KEPT / min(1, frequency) + 1 - KEPT)
