"""`semantic`: a read rewords another principal's text, and is close to nothing the reader holds.

People say alike things, so closeness in meaning is no evidence by itself. A sentence must also
lead in its rare words (`suspects`), and the two are added up.
"""

from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

from leakline.config.directory import Directory
from leakline.ledger.keys import terms_of
from leakline.ledger.ledger import Ledger
from leakline.ledger.sentences import is_whole, readable
from leakline.ledger.vocabulary import Vocabulary
from leakline.model.coverage import Gap
from leakline.model.facts import Facts, Text
from leakline.signals.evidence import evidence
from leakline.signals.hit import Hit, held, noun_for, place_of, subject_of
from leakline.signals.matching import Match
from leakline.signals.showings import Showing
from leakline.signals.suspects import Shortlist, Suspect
from leakline.text.embeddings import Embedder, embedder

BUDGET = 5000
"""Sentences judged by meaning in one pass. A count, so that every machine finds the same."""
_ENOUGH = 1.2
"""The closeness and the lead together."""
_CLOSE = 0.5
_MARGIN = 0.1
"""By this much the origin must be closer than anything that the reader may know."""
_FIXED_TEXT_READERS = 5

_ADVICE = (
    "check what {step} summarises or answers from: a summary, profile or semantic cache that "
    "draws on more than one user"
)

_remembered = WeakKeyDictionary[Ledger, tuple[Vocabulary, list[Text]]]()
"""For as long as a ledger lives: its vocabulary, so that a batch costs what it adds, and the
texts that it began with as fingerprints only."""


def detect(
    facts: Facts,
    shown: Iterable[Showing],
    evident: Iterable[Match],
    ledger: Ledger,
    directory: Directory,
    model: str,
) -> Iterator[Hit | Gap]:
    """Only reads are judged. Among rows there are too many chances of writing alike."""
    meaning = embedder(model)  # first, so that a bad model is an error whatever the input
    if ledger not in _remembered:
        yield from _begin(ledger)
    vocabulary, forgotten = _remembered[ledger]
    vocabulary.add(facts.holdings, facts.reads, ledger)
    shortlist = Shortlist(vocabulary, ledger, directory)
    suspects = shortlist.suspects([showing for showing in shown if not showing.is_own], evident)
    ranked = sorted((s for s in suspects if s.lead + 1 >= _ENOUGH), key=_strongest_first)
    for suspect in ranked[:BUDGET]:
        score = _score(suspect, shortlist, meaning, ledger)
        if score and not _held_before(suspect, forgotten, vocabulary, ledger):
            yield from _hits(suspect, score, ledger)
    if len(ranked) > BUDGET:
        yield Gap(
            "semantic_budget",
            f"shared rare words with another principal's text, but only the {BUDGET:,} likeliest "
            "were compared by meaning",
            "judge a shorter period of reads or traces at a time",
            len(ranked) - BUDGET,
            "sentence",
        )


def _begin(ledger: Ledger) -> Iterator[Gap]:
    """The ledger may know earlier runs, whose facts no detector is given."""
    vocabulary = Vocabulary()
    vocabulary.add((row for rows in ledger.items.versions.values() for row in rows), (), ledger)
    forgotten = [text for text in ledger.texts.values() if not is_whole(text)]
    _remembered[ledger] = vocabulary, forgotten
    if forgotten:
        yield Gap(
            "semantic_no_text",
            "came from the state, which keeps no content, and could not be compared by meaning",
            "pass the store or the traces that hold them again",
            len(forgotten),
            "text",
        )


def _strongest_first(suspect: Suspect) -> tuple[float, bytes, str, int]:
    showing = suspect.showing
    return -suspect.lead, showing.claim.text.digest, showing.reader or "", suspect.sentence.start


def _score(
    suspect: Suspect, shortlist: Shortlist, meaning: Embedder, ledger: Ledger
) -> float | None:
    """None unless it is enough, and the origin is closer than every innocent source."""
    sentence, origin = suspect.sentence, ledger.texts[suspect.origin.text or b""]

    def closest(texts: Sequence[Text]) -> float:
        near = shortlist.nearest(sentence, texts)
        return max((meaning.likeness(sentence.plain, other.plain) for other in near), default=0.0)

    foreign = closest([origin])
    if foreign < _CLOSE:
        return None
    # A stock phrase is close to one sentence of a text, and a rewording also to its subject.
    score = suspect.lead + (foreign + meaning.likeness(sentence.plain, readable(origin))) / 2
    if score < _ENOUGH or foreign - closest(shortlist.innocent(suspect)) < _MARGIN:
        return None
    return score


def _held_before(
    suspect: Suspect, forgotten: Iterable[Text], vocabulary: Vocabulary, ledger: Ledger
) -> bool:
    """No margin can be taken to a text of the reader's that is gone, so its words must do."""
    claim, half = suspect.showing.claim, vocabulary.mass(suspect.shared) / 2
    own = (text for text in forgotten if ledger.index.held(claim.who, text, by=claim.time))
    return any(vocabulary.mass(suspect.shared & terms_of(text)) >= half for text in own)


def _doubt(suspect: Suspect, ledger: Ledger) -> str:
    if not ledger.certain(suspect.origin.principal or "", suspect.showing.reader):
        return "the two may be one person"
    if suspect.readers >= _FIXED_TEXT_READERS:
        return "many were served the same sentence, which may be part of a fixed prompt"
    return ""


def _hits(suspect: Suspect, score: float, ledger: Ledger) -> Iterator[Hit]:
    origin, showing, sentence = suspect.origin, suspect.showing, suspect.sentence
    doubt = _doubt(suspect, ledger)
    message = f"{showing.reader} was served a rewording of {origin.principal}'s {noun_for(origin)}"
    original = ledger.texts[origin.text or b""]
    for read in showing.facts:
        yield Hit(
            signal="semantic",
            owner=origin.principal,
            exposed_to=showing.reader,
            subject=subject_of(origin),
            message=f"{message}, but {doubt}" if doubt else message,
            advice=_ADVICE,
            confidence=0.4 if doubt else round(min(0.8, 0.55 + 0.15 * (score - _ENOUGH)), 2),
            note=bool(doubt),
            exposure=place_of(read),
            path=(held(origin),),
            served=True,
            evidence=evidence(showing.claim.text, original, sentence.start, sentence.end),
        )
