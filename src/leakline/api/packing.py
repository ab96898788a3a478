"""Passes what a worker has traced to its parent, which has nothing else to do until it arrives.

Facts go as tuples in a pickle. It keeps one copy of each id and digest that they repeat, so it is
under half the size of MessagePack, and takes the parent a third less time to read.
"""

import pickle
from itertools import starmap
from typing import Any

from msgspec import structs

from leakline.model.facts import Caller, Holding, Read, SessionUse, Text
from leakline.pipeline.tracing import Traced

_NUMEROUS = {"holdings": Holding, "reads": Read, "sessions": SessionUse, "callers": Caller}
"""The types of the longest lists in `Facts`."""


def pack(traced: Traced) -> bytes:
    facts = traced.facts
    lists = [*(getattr(facts, name) for name in _NUMEROUS), facts.texts.values()]
    rest = structs.replace(facts, texts={}, **{name: [] for name in _NUMEROUS})
    tuples = [[*map(structs.astuple, each)] for each in lists]
    return pickle.dumps((structs.replace(traced, facts=rest), tuples), pickle.HIGHEST_PROTOCOL)


def unpack(packed: bytes) -> Traced:
    loaded: tuple[Traced, list[Any]] = pickle.loads(packed)
    traced, (*lists, texts) = loaded
    for (name, kind), tuples in zip(_NUMEROUS.items(), lists, strict=True):
        setattr(traced.facts, name, [*starmap(kind, tuples)])
    traced.facts.texts = {text.digest: text for text in starmap(Text, texts)}
    return traced
