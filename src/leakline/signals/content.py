"""`content`: a read or a row has text or an identifier that only another principal held before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from leakline.ledger.keys import WHOLE_WORDS, terms_of
from leakline.ledger.ledger import Ledger
from leakline.model.facts import Holding, Read, Text
from leakline.model.findings import Hop
from leakline.signals.evidence import evidence
from leakline.signals.flow import Copies
from leakline.signals.hit import Hit, held, noun_for, place_of, subject_of
from leakline.signals.matching import Match
from leakline.signals.overlap import Overlap
from leakline.signals.showings import Showing

_PASSAGE_WEIGHT = 4.0
"""A foreign passage this heavy is evidence wherever it stands in a read."""
_COPY_MASS = 3.0
"""A text that is mostly inside the other is evidence with this much foreign mass."""
_SHORT_ROW_MASS = 1.2
_QUESTION_TERMS = 6
_TWIN_FOREIGN_SHARE = 0.3
"""Where two texts are all but the same, only this share of that mass need be foreign."""
_ALL_BUT, _MOST = 0.9, 0.6
_PER_SWAP = 1.5
"""A copy loses or gains words, but two fillings of one pattern swap them. Each swap must be
outweighed by this much of a foreign passage."""

_READ_ADVICE = (
    "check what fills {step}: a cache whose key lacks the user, a variable that requests share, "
    "or a search without the user's filter"
)
_ROW_ADVICE = "check the job that merges, copies or imports rows: it must keep to one owner"


def evident(matches: Iterable[Match], threshold: float) -> list[Match]:
    """The matches that are evidence by themselves. `threshold` is how alike a near copy is."""
    by_showing = defaultdict[Showing, list[Match]](list)
    for match in matches:
        overlap, showing = match.overlap, match.showing
        if overlap is None or _is_copy(overlap, showing, threshold) or _is_the_row(match):
            by_showing[showing].append(match)
    return [match for rivals in by_showing.values() for match in _strongest(rivals)]


def copies(matches: Iterable[Match], ledger: Ledger) -> Copies:
    """By row, the holdings that it was surely copied from."""
    found = defaultdict[Holding, list[Holding]](list)
    for match in matches:
        row = match.showing.facts[0]
        if isinstance(row, Holding) and not _doubt(match, row, ledger):
            found[row].append(match.origin)
    return found


def detect(matches: Iterable[Match], ledger: Ledger) -> Iterator[Hit]:
    for match in matches:
        for fact in match.showing.facts:
            if not _is_its_own_origin(fact, match.origin):
                yield _hit(match, fact, ledger)


def _is_its_own_origin(fact: Holding | Read, origin: Holding) -> bool:
    """A record that names its owner matches itself, which adds nothing to `provenance`."""
    here = fact.trace_id, fact.span_id, fact.text
    return origin.basis == "record" and here == (origin.trace_id, origin.span_id, origin.text)


def _is_copy(overlap: Overlap, showing: Showing, threshold: float) -> bool:
    if overlap.passage < min(_PASSAGE_WEIGHT, _PER_SWAP * overlap.swaps):
        return False
    lesser, greater = sorted((overlap.of_origin, overlap.of_surfaced))
    if greater >= threshold and overlap.mass >= _COPY_MASS:
        return True
    shared = overlap.of_origin * overlap.origin_mass
    if greater >= max(threshold, _ALL_BUT) and lesser >= _MOST and shared >= _COPY_MASS:
        needed = _TWIN_FOREIGN_SHARE * (2 if showing.is_own else 1)
        if overlap.mass >= needed * shared:
            return True
    # People write alike, and each row is a chance to: among rows, only a near copy counts.
    return not showing.is_own and overlap.passage >= _PASSAGE_WEIGHT


def _is_the_row(match: Match) -> bool:
    """A logged read comes from the store, so one that equals a row is that row, even if short."""
    read, origin = match.showing.facts[0], match.origin
    return (
        isinstance(read, Read)
        and read.read_id is not None
        and read.text == origin.text
        and origin.item_id is not None
        and match.mass >= _SHORT_ROW_MASS
    )


def _strongest(rivals: list[Match]) -> Iterator[Match]:
    """A leaked text shares phrases with third parties by chance. Each stretch has one origin."""
    passages = sorted((m for m in rivals if m.overlap), key=lambda m: (-m.mass, m.start))
    kept: list[Match] = []
    for match in (*passages, *(m for m in rivals if m.overlap is None)):
        if not any(
            other.start <= match.start
            and match.end <= other.end
            and (2 * match.mass <= other.mass or other.origin.principal == match.origin.principal)
            for other in kept
        ):
            kept.append(match)
            yield match


def _doubt(match: Match, fact: Holding | Read, ledger: Ledger) -> str:
    """The innocent reading, if there is one."""
    origin, original = match.origin, ledger.texts[match.origin.text or b""]
    if fact.principal is None:
        return "the row has no owner"
    if not ledger.certain(origin.principal or "", fact.principal):
        return "the two may be one person"
    overlap, showing = match.overlap, match.showing
    if not showing.is_own:
        return "many may say it" if _is_part_of_a_question(match, original) else ""
    if origin.time is None or origin.time == fact.time:
        return "which came first is unknown"
    if not showing.is_row and origin.basis == "record":
        # Records of one kind are alike, so only one that is also about the same thing counts.
        is_same = overlap is not None and fact.text == origin.text and original.identifiers
        return "" if is_same else "their records may be alike"
    return "both may have said it" if overlap is None or len(overlap.shared) < WHOLE_WORDS else ""


def _is_part_of_a_question(match: Match, original: Text) -> bool:
    """An answer takes up the words of its question, which others may have asked as well."""
    return (
        match.overlap is not None
        and match.overlap.of_origin < _ALL_BUT
        and match.origin.basis == "typed"
        and len(terms_of(original)) <= _QUESTION_TERMS
    )


def _hit(match: Match, fact: Holding | Read, ledger: Ledger) -> Hit:
    origin, reader, text = match.origin, fact.principal, match.showing.claim.text
    doubt = _doubt(match, fact, ledger)
    what = f"{'text' if match.overlap else 'an identifier'} from {origin.principal}'s"
    path: tuple[Hop, ...] = (held(origin),)
    if isinstance(fact, Read):
        message = f"{reader} was served {what} {noun_for(origin)}"
    else:
        whose = f"{reader}'s" if reader else "a"
        message = f"{whose} memory holds {what} {noun_for(origin)}"
        path += (Hop("copied", reader, place_of(fact)),)
    return Hit(
        signal="content",
        owner=origin.principal,
        exposed_to=reader,
        subject=subject_of(origin),
        message=f"{message}, but {doubt}" if doubt else message,
        advice=_READ_ADVICE if isinstance(fact, Read) else _ROW_ADVICE,
        confidence=0.4 if doubt else _confidence(match),
        note=bool(doubt),
        exposure=place_of(fact),
        path=path,
        served=isinstance(fact, Read),
        evidence=evidence(text, ledger.texts[origin.text or b""], match.start, match.end),
    )


def _confidence(match: Match) -> float:
    """An order of trust, not a probability: it rises with the weight of what matched."""
    return round(min(0.95, 0.6 + 0.03 * match.mass), 2) if match.overlap else 0.85
