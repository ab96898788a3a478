"""The per-span stage: note what the rules will need of a span, and none of its content."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from leakline.model.facts import Marks
from leakline.model.observations import RawSpan
from leakline.rules.attributes import comparable, look_up, prefixes, shown
from leakline.rules.rule import AGENT, ANY_SPAN, DOMAINS, Rule
from leakline.rules.shapes import Shape
from leakline.rules.templates import slots


def shown_key(path: str) -> str:
    """Where marks keep a value for messages. One for invariants is kept under its bare path."""
    return f"shown:{path}"


class Marker:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._shapes: dict[str, Shape] = {}
        self._shown_by_shape: dict[str, set[str]] = {}
        compared: set[str] = set()
        grouping: set[str] = set()
        for rule in rules:
            for ordering in rule.orderings:
                self._watch([ordering.target], _quoted(rule, "matched"))
                self._watch(ordering.predecessors, _quoted(rule, "preceded_by"))
            for invariant in rule.invariants:
                compared |= {invariant.attribute, *DOMAINS[invariant.across]}
                grouping |= {*(DOMAINS[invariant.across] or [invariant.attribute])}
            # Which span will be first in its group, or will drift, is not known until later.
            unforeseen = ("root", "matched", "preceded_by") if rule.invariants else ("root",)
            if paths := _quoted(rule, *unforeseen):
                self._watch([ANY_SPAN], paths)
            if any(slot.role == "first_agent" for slot in slots(rule.template)):
                self._watch([AGENT], _quoted(rule, "first_agent"))
        self._compared = sorted(compared)
        self._grouping_keys = _keys(grouping)
        self._compared_under = lru_cache(maxsize=256)(self._find_compared)
        self.value_keys = _keys(compared)
        self.has_shapes = bool(self._shapes)

    def mark(self, span: RawSpan, kind: str | None) -> Marks | None:
        """What the rules need of `span`, whose OpenInference kind is `kind`; None if nothing."""
        marks = self.mark_values(span.attributes)
        return self.mark_shapes(span.attributes, kind, marks) if self.has_shapes else marks

    def mark_values(self, attributes: Mapping[str, object]) -> Marks | None:
        """The part that depends on the attributes under `value_keys` alone."""
        values = []
        for path in self._compared_under(tuple(attributes)):
            if kept := comparable(path, look_up(attributes, path)):
                values.append((path, kept))
        return Marks((), tuple(values)) if values else None

    def _find_compared(self, keys: tuple[str, ...]) -> list[str]:
        """The compared paths that may lie under these keys. None matter outside a group."""
        present = set(keys)
        if present.isdisjoint(self._grouping_keys):
            return []
        return [path for path in self._compared if not present.isdisjoint(prefixes(path))]

    def _watch(self, shapes: Iterable[Shape], paths: set[str]) -> None:
        for shape in shapes:
            self._shapes[shape.key] = shape
            self._shown_by_shape.setdefault(shape.key, set()).update(paths)

    def mark_shapes(
        self, attributes: Mapping[str, object], kind: str | None, marks: Marks | None
    ) -> Marks | None:
        keys = [key for key, shape in self._shapes.items() if shape.matches(kind, attributes)]
        if not keys:
            return marks
        paths = {path for key in keys for path in self._shown_by_shape[key]}
        values = {*(marks.values if marks else ()), *_shown_values(attributes, paths)}
        return Marks(tuple(sorted(keys)), tuple(sorted(values)))


def _quoted(rule: Rule, *roles: str) -> set[str]:
    """The attributes that the rule's message quotes from the spans in these roles."""
    return {
        slot.attribute for slot in slots(rule.template) if slot.role in roles and slot.attribute
    }


def _keys(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({prefix for path in paths for prefix in prefixes(path)}))


def _shown_values(
    attributes: Mapping[str, object], paths: Iterable[str]
) -> Iterator[tuple[str, str]]:
    for path in paths:
        if text := shown(path, look_up(attributes, path)):
            yield shown_key(path), text
