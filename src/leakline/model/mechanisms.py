"""The ways in which data crosses between users: how each is recognised, titled and fixed."""

from collections.abc import Sequence
from typing import NamedTuple

from leakline.model.findings import Finding, Hop, Mechanism, Slot


class Wording(NamedTuple):
    """`{step}` stands for the step at which the data crossed."""

    title: str
    advice: str


WORDING: dict[Mechanism, Wording] = {
    "identity": Wording(
        "{step} ran under another user's identity",
        "check where {step} gets its ids: a module-level variable, a reused agent object, or "
        "context lost on the way to another thread",
    ),
    "session": Wording(
        "Different users share a session in {step}",
        "check how the session id is chosen: it must be unique to the user, and checked against "
        "the caller if the client sends it",
    ),
    "retrieval": Wording(
        "{step} returned other users' data",
        "check the namespace, filter or access check that {step} applies, and that any cache in "
        "front of it has the user in its key",
    ),
    "prompt": Wording(
        "Other users' data was put in the prompt of {step}",
        "check what fills the prompt of {step}: a memory lookup without the user's id, or a "
        "template or variable that requests share",
    ),
    "history": Wording(
        "Other users' messages are in the history of {step}",
        "check where {step} keeps its messages: a list or agent object that requests share, or a "
        "history key without the user",
    ),
    "answer": Wording(
        "{step} gave users answers made for others",
        "check the response cache or the transport in front of {step}: its key must include the "
        "user",
    ),
    "text": Wording(
        "Other users' text reached {step}",
        "check what {step} shares between requests: history, a cache, or a lookup without the "
        "user's id",
    ),
    "copy": Wording(
        "Data was copied from one user to another in {step}",
        "check the job that merges, summarises or imports rows: it must keep to one owner. The "
        "rows that it wrote go on leaking until they are repaired",
    ),
    "relabel": Wording(
        "Data changed owner in {step}",
        "check what may set the owner when a row is written or updated, and give the rows back "
        "to their owners",
    ),
    "chunking": Wording(
        "Chunks lost their document's access list in {step}",
        "copy the document's access list to every chunk when it is split or updated",
    ),
    "recipient": Wording(
        "{step} sent users' data to other users' addresses",
        "check where {step} gets its addressee: it must come from the user whom the message was "
        "made for, not from the last active one",
    ),
    "erased": Wording(
        "{step} served data after its deletion",
        "check the caches, indexes and summaries behind {step}: a deletion must reach them all",
    ),
    "rule": Wording("{step} broke a rule", "see the rule that the findings name"),
}

IN_THE_STORE: frozenset[Mechanism] = frozenset({"copy", "relabel", "chunking"})
"""A write is at fault, whichever calls later read the rows."""

_BY_SIGNAL: dict[str, Mechanism] = {
    "drift": "identity",
    "shared_session": "session",
    "relabel": "relabel",
    "recipient": "recipient",
    "erased": "erased",
    "rule": "rule",
}
_BY_ACTION: dict[str, Mechanism] = {"merged": "copy", "copied": "copy", "relabelled": "relabel"}
_BY_SLOT: dict[Slot, Mechanism] = {
    "typed": "prompt",
    "prompt": "prompt",
    "history": "history",
    "past_output": "history",
    "output": "answer",
    "result": "retrieval",
    "document": "retrieval",
    "read": "retrieval",
    "arguments": "answer",
    "answer": "answer",
    "row": "copy",
}


def classify(signal: str, path: Sequence[Hop], slot: Slot | None = None) -> Mechanism:
    """The mechanism behind one signal. `slot` is the kind of place where text surfaced."""
    if signal == "relabel" and path and path[-1].action == "copied":
        return "chunking"
    if signal in _BY_SIGNAL:
        return _BY_SIGNAL[signal]
    if hop := faulty_write(path):
        return _BY_ACTION[hop.action]
    if slot:
        return _BY_SLOT[slot]
    return "retrieval" if signal in ("provenance", "flow") else "text"


def mechanism_of(finding: Finding) -> Mechanism:
    """Findings stored by earlier releases name no mechanism, so theirs is inferred."""
    return finding.mechanism or classify(finding.signals[0], finding.path)


def faulty_write(path: Sequence[Hop]) -> Hop | None:
    """The first write that took data out of its owner's rows. Reads after it are innocent."""
    moves = (hop for hop in path if hop.action in _BY_ACTION)
    return next((hop for hop in moves if hop.principal != path[0].principal), None)
