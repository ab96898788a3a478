"""The setting that would declare the sharing behind some findings as intended."""

import json
from collections.abc import Iterable, Sequence

from leakline.model.findings import Finding
from leakline.model.mechanisms import mechanism_of

_MOST_NAMES = 20
"""Sharing among more is better declared by a scope or a role, which findings do not show."""
_MANY = 3
"""With this many owners, a lone reader is more likely staff than a member of a household."""


def setting_for(findings: Sequence[Finding]) -> str:
    """Lines for leakline.toml, or "" if no short setting covers the findings."""
    mechanisms = {mechanism_of(finding) for finding in findings}
    if mechanisms & {"erased", "rule"}:
        return ""
    if mechanisms == {"session"}:
        sessions = {place.session_id for f in findings for place in f.exposures[:1]}
        if None not in sessions and len(sessions) <= _MOST_NAMES:
            return f"[identity]\nshared_scopes = {_array(filter(None, sessions))}\n"
    pairs = {(f.owner, f.exposed_to) for f in findings if f.owner and f.exposed_to}
    owners, readers = {owner for owner, _ in pairs}, {reader for _, reader in pairs}
    if len(readers) == 1 and len(owners) >= _MANY:
        return f"[identity]\nstaff = {_array(readers)}\n"
    if len(owners) == 1 and len(readers) >= _MANY:
        return f"[identity]\nshared_scopes = {_array(owners)}\n"
    if not pairs or len(owners | readers) > _MOST_NAMES:
        return ""
    lines = (f"{_string(f'with {min(group)}')} = {_array(group)}\n" for group in _groups(pairs))
    return "[identity.groups]\n" + "".join(lines)


def _groups(pairs: Iterable[tuple[str, str]]) -> list[set[str]]:
    """The sets of principals that the pairs connect."""
    groups: list[set[str]] = []
    for pair in pairs:
        joined = set(pair).union(*(group for group in groups if not group.isdisjoint(pair)))
        groups = [*(group for group in groups if group.isdisjoint(pair)), joined]
    return sorted(groups, key=min)


def _array(names: Iterable[str]) -> str:
    return f"[{', '.join(map(_string, sorted(names)))}]"


def _string(text: str) -> str:
    """A TOML string. JSON's escapes are valid there, but it leaves invisible characters raw."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
