"""Which keys of a text are another principal's, and which have an innocent explanation.

A key is explained if the reader held it by then, if many principals hold it (a template), or if
it was in circulation before its first holder held it (a system prompt, a help article).
"""

import numpy as np
from numpy.typing import NDArray

from leakline.ledger.claims import EVERYONE
from leakline.ledger.texts import MOST_HOLDERS, TextLedger
from leakline.text.letters import Indices, Keys

_FEWEST_FOR_A_TEMPLATE = 3


def foreign_keys(
    keys: Keys,
    shown_in: NDArray[np.integer],
    readers: NDArray[np.void],
    text: TextLedger,
    principals: int,
) -> tuple[Indices, NDArray[np.void]]:
    """Where the foreign keys are among `keys`, and the first holder of each.

    `shown_in` gives each key's place in `readers`.
    """
    first, count = text.held.find(keys)
    template = np.clip(principals // 2, _FEWEST_FOR_A_TEMPLATE, MOST_HOLDERS)
    few, many = (count > 0) & (count < template), np.flatnonzero(count >= template)
    if len(text.served.keys):
        few[many] = text.spread(keys[many], first[many], count[many])
    found = np.flatnonzero(few)
    holders = text.held.claimants["who"][text.held.ranks[first[found]]]
    found = found[(holders != readers["who"][shown_in[found]]) & (holders != EVERYONE)]

    first, count, reader = first[found], count[found], readers[shown_in[found]]
    owners = text.held.nth(0, first, count)
    foreign = owners["time"] <= reader["time"]
    for place in range(1, MOST_HOLDERS):
        holder = text.held.nth(place, first, count)
        theirs = (holder["who"] == reader["who"]) | (holder["who"] == EVERYONE)
        # A row or record is itself a holding, so only a better title can explain it.
        valid = holder["title"] > reader["title"]
        foreign &= ~(theirs & valid & (holder["time"] <= reader["time"]))
    foreign[foreign] = ~text.circulated(keys[found[foreign]], owners[foreign])
    return found[foreign], owners[foreign]
