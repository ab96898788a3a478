"""The bodies of the API's actions. With a `revision`, an action on stale data is refused."""

from typing import Literal

from msgspec import Struct


class RulingForm(Struct, forbid_unknown_fields=True):
    status: Literal["confirmed", "false", "intended", "fixed"] | None
    """None clears the ruling."""
    reason: str = ""
    revision: str | None = None


class UndoForm(Struct, forbid_unknown_fields=True):
    revision: str | None = None


class ReleaseForm(Struct, forbid_unknown_fields=True):
    reason: str = ""
    revision: str | None = None


class SessionReleaseForm(Struct, forbid_unknown_fields=True):
    session_id: str
    reason: str = ""
    revision: str | None = None
