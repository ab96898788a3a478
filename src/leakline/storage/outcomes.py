"""The stored result of judging each unit, which judging it again replaces.

Only units with hits, and suspects, have an outcome. Findings are rebuilt from them by *pair*: an
owner and a reader.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeAlias

from msgspec import Struct

from leakline.model.facts import Holding
from leakline.model.time import SECOND
from leakline.signals.hit import Hit
from leakline.storage.ciphers import KeyHasher
from leakline.storage.database import Database

Pair: TypeAlias = tuple[str | None, str | None]

_PARAMETERS_AT_ONCE = 900
"""Older builds of SQLite take at most 999."""
_TOUCH_EVERY = 3600 * SECOND


class Outcome(Struct, frozen=True, omit_defaults=True):
    hits: tuple[Hit, ...] = ()
    audience: int | None = None
    """Set for a suspect: a hash of who saw it. One audience's suspects are judged together."""
    copies: tuple[tuple[Holding, Holding], ...] = ()
    """Each row of the unit that repeats another's text, with that other holding."""


NOTHING = Outcome()


def pair_of(hit: Hit) -> Pair:
    return hit.owner, hit.exposed_to


class Outcomes:
    """`judge` is a hash of the settings and rules. One judge never replaces another's outcomes."""

    def __init__(self, database: Database, judge: int, hasher: KeyHasher) -> None:
        self._database = database
        self._judge = judge
        self._hasher = hasher

    def pair_ids(self, pairs: Iterable[Pair]) -> list[int]:
        return [number >> 1 for number in self._hasher.names(pairs).tolist()]

    def of_units(self, units: Collection[int]) -> dict[int, Outcome]:
        query = f"SELECT unit, body FROM outcomes WHERE judge = {self._judge} AND unit IN"
        return {unit: self._opened(body) for unit, body in self._select(query, units)}

    def of_pairs(self, pairs: Collection[Pair]) -> Iterator[Hit]:
        """Every judge's hits between these owners and readers. They then expire afresh."""
        query = "SELECT outcome FROM outcome_pairs WHERE pair IN"
        numbers = sorted({number for (number,) in self._select(query, self.pair_ids(pairs))})
        now = time.time_ns()
        touch = (
            f"UPDATE outcomes SET touched = {now} WHERE touched < {now - _TOUCH_EVERY} AND id IN"
        )
        for _ in self._select(touch, numbers):
            pass
        for (body,) in self._select("SELECT body FROM outcomes WHERE id IN", numbers):
            yield from (hit for hit in self._opened(body).hits if pair_of(hit) in pairs)

    def suspects(self) -> dict[int, int]:
        """By unit, its audience."""
        query = "SELECT unit, audience FROM outcomes WHERE audience IS NOT NULL AND judge = ?"
        return dict(self._database.execute(query, self._judge))

    def is_empty(self) -> bool:
        return not self._database.number("SELECT 1 FROM outcomes LIMIT 1")

    def has_suspects(self) -> bool:
        query = "SELECT 1 FROM outcomes WHERE audience IS NOT NULL AND judge = ? LIMIT 1"
        return bool(self._database.number(query, self._judge))

    def with_copies(self) -> dict[int, Outcome]:
        query = "SELECT unit, body FROM outcomes WHERE has_copies AND judge = ?"
        return {u: self._opened(body) for u, body in self._database.execute(query, self._judge)}

    def replace(self, outcomes: Mapping[int, Outcome]) -> None:
        database, now = self._database, time.time_ns()
        for unit, outcome in outcomes.items():
            database.execute("DELETE FROM outcomes WHERE unit = ? AND judge = ?", unit, self._judge)
            if outcome == NOTHING:
                continue
            database.execute(
                "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                unit,
                self._judge,
                outcome.audience,
                bool(outcome.copies),
                now,
                database.cipher.encrypt(outcome),
            )
            number = database.number("SELECT last_insert_rowid()")
            pairs = self.pair_ids({pair_of(hit) for hit in outcome.hits})
            rows = ((pair, number) for pair in pairs)
            database.execute_many("INSERT INTO outcome_pairs VALUES (?, ?)", rows)

    def _opened(self, body: bytes) -> Outcome:
        with self._database.explaining():
            outcome: Outcome = self._database.cipher.decrypt(body, Outcome)
        return outcome

    def _select(self, opening: str, values: Iterable[int]) -> Iterator[Any]:
        """The rows of a statement that ends in IN."""
        remaining = iter(values)
        while some := [*islice(remaining, _PARAMETERS_AT_ONCE)]:
            yield from self._database.execute(f"{opening} ({','.join('?' * len(some))})", *some)


def rewrite_outcomes(database: Database, change: Callable[[int, Outcome], Outcome]) -> None:
    """Replaces every judge's outcomes by what `change` makes of each unit and its outcome."""
    for number, unit in database.execute("SELECT id, unit FROM outcomes"):
        [(body,)] = database.execute("SELECT body FROM outcomes WHERE id = ?", number)
        old = database.cipher.decrypt(body, Outcome)
        if (new := change(unit, old)) == NOTHING:
            database.execute("DELETE FROM outcomes WHERE id = ?", number)
        elif new != old:
            statement = "UPDATE outcomes SET body = ? WHERE id = ?"
            database.execute(statement, database.cipher.encrypt(new), number)
