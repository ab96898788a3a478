"""Takes the first spans of each input, since a few thousand show how all of them are written."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.observations import Observation, RawSpan

SAMPLE_SPANS = 5000
_FEWEST_PER_INPUT = 500


class Sample(Struct, frozen=True):
    spans: list[RawSpan]
    gaps: list[Gap]
    is_whole: bool
    """The inputs hold nothing more."""


def sample_of(inputs: Sequence[Iterable[Observation]]) -> Sample:
    """Take an equal share of spans from each input, so that log records meet their spans."""
    share = max(_FEWEST_PER_INPUT, SAMPLE_SPANS // max(1, len(inputs)))
    spans, gaps, is_whole = list[RawSpan](), list[Gap](), True
    for observations in inputs:
        limit = min(len(spans) + share, SAMPLE_SPANS)
        for found in observations:
            if isinstance(found, Gap):
                if found.kind != "next_page":  # a sample needs no later pages
                    gaps.append(found)
            elif len(spans) == limit:
                is_whole = False
                break
            elif isinstance(found, RawSpan):
                spans.append(found)
        if len(spans) == SAMPLE_SPANS and not is_whole:
            break
    return Sample(spans if is_whole else _with_roots(spans), gaps, is_whole)


def _with_roots(spans: list[RawSpan]) -> list[RawSpan]:
    """Drop the traces that the sample cut short.

    A root span is exported last, so those traces would wrongly seem to have no ids.
    """
    rooted = {span.trace_id for span in spans if not (span.parent_id or span.log_record)}
    return [span for span in spans if span.trace_id in rooted] or spans
