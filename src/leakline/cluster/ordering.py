"""Sorts items over all partitions, each of which gets a stretch of about one size."""

from bisect import bisect
from heapq import nsmallest
from itertools import chain

from leakline.cluster.shares import Mail, Shares, place
from leakline.signals.cuts import Scrap

_SAMPLE = 32


def stretches(scraps: Shares[list[Scrap]], lead: int) -> Shares[list[Scrap]]:
    """Without repeats. Each stretch begins with the last `lead` items before it."""
    count = scraps.count

    def bounds(samples: list[Scrap]) -> Mail[list[Scrap]]:
        if ordered := sorted(samples):
            chosen = [ordered[len(ordered) * number // count] for number in range(1, count)]
            yield from ((number, chosen) for number in range(count))

    def tails(numbered: tuple[int, list[Scrap]]) -> Mail[list[Scrap]]:
        number, stretch = numbered
        return ((later, stretch[-lead:]) for later in range(number + 1, count))

    ordered = (
        scraps.beside(scraps.send(_sample).send(bounds))
        .send(lambda pair: ((bisect(pair[1][0], scrap), scrap) for scrap in pair[0]))
        .map(lambda stretch: sorted(set(stretch)))
    )
    before = ordered.numbered().send(tails)
    return ordered.beside(before).map(lambda pair: [*chain(*pair[1])][-lead:] + pair[0])


def _sample(scraps: list[Scrap]) -> Mail[Scrap]:
    return ((0, scrap) for scrap in nsmallest(_SAMPLE, scraps, lambda s: place(s, 1 << 32)))
