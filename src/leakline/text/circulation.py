"""Whether a match's origin is itself public: shown to others before its holder saved it."""

from collections.abc import Sequence

import numpy as np

from leakline.text.arrays import ranges
from leakline.text.boundaries import ANY_SEGMENT
from leakline.text.letters import Indices
from leakline.text.library import Library
from leakline.text.lookups import TextLookups
from leakline.text.postings import as_entries
from leakline.text.score import Match
from leakline.text.segments import Columns
from leakline.text.showings import Showings
from leakline.text.times import Clock


def with_public_origins(
    matches: Sequence[Match], library: Library, lookups: TextLookups, clock: Clock
) -> list[Match]:
    """Those most of whose origin's words stood in sentences that were already in circulation.

    An exact repeat was checked by its own words. An edited or reworded one has other sentences.
    """
    inexact = [match for match in matches if match.kind in ("passage", "rewording", "piece")]
    if not inexact:
        return []
    columns = Columns([library.text(match.origin.text) for match in inexact])
    starts, ends = columns.cut(ANY_SEGMENT)
    keys, origins = columns.keys_of(starts, ends), as_entries([m.origin for m in inexact])
    showings = Showings.of(lookups.find("seen", keys), clock)
    is_public = np.repeat(showings.precede(origins.take(columns.word_texts[starts])), ends - starts)
    first = columns.bounds[:-1] + np.array([match.origin_start for match in inexact], np.intp)
    last = columns.bounds[:-1] + np.array([match.origin_end for match in inexact], np.intp)
    sizes: Indices = np.minimum(last, columns.bounds[1:]) - first
    of_match = np.repeat(np.arange(len(inexact)), sizes)
    public = np.bincount(of_match, is_public[ranges(first, sizes)], len(inexact))
    return [inexact[index] for index in np.flatnonzero(2 * public > sizes).tolist()]
