"""Whose a namespace is. LangGraph has no owner field: the owner is one of a namespace's labels."""

import re
from collections.abc import Collection, Mapping
from typing import TypeAlias

from msgspec import Struct

from leakline.model.errors import LeaklineError

Namespace: TypeAlias = tuple[str, ...]

_TEMPLATE = re.compile(r"\{[A-Za-z_][\w.]*\}")
_FIELD = re.compile(r"\{(principal|tenant|session)\}")
_PERSONAL = re.compile(r"users?|(user_)?(memory|memories|preferences|prefs|profiles?)|user_info")
"""Labels that mark a namespace as one user's, so that the label beside them is the user."""
_KINDS = frozenset({"episodes", "episodic", "facts", "procedural", "semantic", "triples"})
_COMMUNAL = frozenset({"all", "common", "default", "global", "public", "shared", "system"})


class Ownership(Struct, frozen=True):
    principal: str
    prefix: Namespace
    """The labels up to the owner's, which is what a search for all of their items passes."""
    tenant: str | None = None
    session: str | None = None
    sure: bool = True


class Layout:
    """The patterns of `store.namespace`, or inference where there are none."""

    def __init__(self, setting: str | None) -> None:
        self._patterns = [_compile(text.strip()) for text in setting.split(",")] if setting else []

    def owner(self, namespace: Namespace) -> Ownership | None:
        """What a namespace says by itself."""
        if has_template(namespace):
            return None
        if self._patterns:
            return next(filter(None, (_match(each, namespace) for each in self._patterns)), None)
        unknown = _unknown(namespace)
        if len(unknown) == 1 and any(_PERSONAL.fullmatch(label.lower()) for label in namespace):
            return _at(namespace, unknown[0])
        return None

    def likely_owner(self, namespace: Namespace) -> str | None:
        """The owner of an item seen outside its store: else the last label that may be an id."""
        if owner := self.owner(namespace):
            return owner.principal
        unknown = [] if self._patterns or has_template(namespace) else _unknown(namespace)
        return namespace[unknown[-1]] if unknown else None

    def owners(self, namespaces: Collection[Namespace]) -> dict[Namespace, Ownership]:
        """What the namespaces of a whole store say together. Those with no owner are left out."""
        owners = {each: owner for each in namespaces if (owner := self.owner(each))}
        if self._patterns:
            return owners
        rest = [each for each in namespaces if each not in owners and not has_template(each)]
        return owners | (_by_known_principal(rest, owners) if owners else _by_variation(rest))


def has_template(namespace: Namespace) -> bool:
    return any(_TEMPLATE.search(label) for label in namespace)


def _compile(pattern: str) -> list[re.Pattern[str]]:
    fields = _FIELD.findall(pattern)
    repeated = len(fields) > len(set(fields))
    if "principal" not in fields or repeated or "{" in _FIELD.sub("", pattern):
        raise LeaklineError(
            f"store.namespace: {pattern!r} must hold {{principal}} once, and may hold {{tenant}},"
            ' {session} and *, as in "memories/{principal}"'
        )
    return [_compile_label(label) for label in pattern.strip("/").split("/")]


def _compile_label(label: str) -> re.Pattern[str]:
    pieces = _FIELD.split(label)
    pieces[::2] = [re.escape(text).replace(r"\*", ".*") for text in pieces[::2]]
    pieces[1::2] = [f"(?P<{field}>.+)" for field in pieces[1::2]]
    return re.compile("".join(pieces), re.DOTALL)


def _match(pattern: list[re.Pattern[str]], namespace: Namespace) -> Ownership | None:
    if len(namespace) < len(pattern):
        return None
    fields: dict[str, str] = {}
    for expected, label in zip(pattern, namespace, strict=False):
        if not (found := expected.fullmatch(label)):
            return None
        fields |= found.groupdict()
    depth = next(at for at, label in enumerate(pattern, 1) if "principal" in label.groupindex)
    return Ownership(
        fields["principal"], namespace[:depth], fields.get("tenant"), fields.get("session")
    )


def _unknown(namespace: Namespace) -> list[int]:
    """The positions whose label could be a user's id. A communal namespace has none."""
    labels = [label.lower() for label in namespace]
    if not _COMMUNAL.isdisjoint(labels):
        return []
    return [
        at
        for at, label in enumerate(labels)
        if label and label not in _KINDS and not _PERSONAL.fullmatch(label)
    ]


def _at(namespace: Namespace, position: int, *, sure: bool = True) -> Ownership:
    return Ownership(namespace[position], namespace[: position + 1], sure=sure)


def _by_known_principal(
    namespaces: list[Namespace], known: Mapping[Namespace, Ownership]
) -> dict[Namespace, Ownership]:
    principals = {owner.principal for owner in known.values()}
    owners = {}
    for namespace in namespaces:
        positions = [at for at in _unknown(namespace) if namespace[at] in principals]
        if len(positions) == 1:
            owners[namespace] = _at(namespace, positions[0], sure=False)
    return owners


def _by_variation(namespaces: list[Namespace]) -> dict[Namespace, Ownership]:
    """Where namespaces differ in one position only, nothing else can be keeping users apart."""
    candidates = [namespace for namespace in namespaces if _unknown(namespace)]
    varying = {
        at
        for namespace in candidates
        for at in _unknown(namespace)
        if namespace[at : at + 1] != candidates[0][at : at + 1]
    }
    if len(varying) != 1:
        return {}
    (at,) = varying
    return {each: _at(each, at, sure=False) for each in candidates if at in _unknown(each)}
