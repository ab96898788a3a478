"""Words a hit for text that crossed. The three signals of text share this."""

from leakline.model.facts import Read
from leakline.model.findings import Hop, Signal
from leakline.signals.hit import Hit, held, noun_for, place_of, subject_of
from leakline.text.accounting import Crossing


def hit_for(crossing: Crossing, signal: Signal, what: str, advice: str) -> Hit:
    """`what` says what surfaced, with `{}` for the owner's item."""
    fact, origin, reader = crossing.fact, crossing.origin, crossing.fact.principal
    whose = f"{crossing.owner}'s" if crossing.owner else "another user's"
    what = what.format(f"{whose} {noun_for(origin)}")
    path: tuple[Hop, ...] = (held(origin),)
    if isinstance(fact, Read):
        message = f"{reader} was served {what}"
    else:
        message = f"{reader}'s memory holds {what}" if reader else f"a memory holds {what}"
        path += (Hop("copied", reader, place_of(fact)),)
    return Hit(
        signal=signal,
        owner=crossing.owner,
        exposed_to=reader,
        subject=subject_of(crossing.item),
        message=f"{message}, but {crossing.doubt}" if crossing.doubt else message,
        advice=advice,
        confidence=crossing.confidence,
        note=bool(crossing.doubt),
        exposure=place_of(fact),
        path=path,
        served=isinstance(fact, Read),
        evidence=crossing.evidence,
    )
