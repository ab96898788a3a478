"""Keeps a stock line in a leaked conversation from naming whoever happened to say it first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from leakline.text import postings, score
from leakline.text.context import Context
from leakline.text.score import Match


def speakers_of(context: Context, match: Match) -> frozenset[int]:
    """Those who typed the sentence in which a match starts, or were given it as an answer."""
    batch = context.batch
    sentence = -1 if match.kind == "identifier" else batch.sentences[context.offset + match.start]
    if sentence < 0:
        return frozenset()
    entries = (*batch.held.of(sentence), *batch.seen.of(sentence))
    spoken = (entry for entry in entries if entry.source in (postings.TYPED, postings.ANSWER))
    return frozenset(entry.who for entry in spoken if entry.time <= context.deadline)


def with_likelier_owners(matches: Sequence[Match]) -> Iterator[Match]:
    """Those whose words were also said by someone whom more of the same request is taken from."""
    owners = defaultdict[object, Counter[int]](Counter)
    for match in matches:
        if match.score >= score.FINDING and match.exposure.fact.trace_id:
            owners[_request(match)][match.origin.who] += 1
    for match in matches:
        counts = owners.get(_request(match), Counter())
        if any(counts[who] > max(1, counts[match.origin.who]) for who in match.speakers):
            yield match


def _request(match: Match) -> tuple[str | None, int]:
    return match.exposure.fact.trace_id, match.exposure.who
