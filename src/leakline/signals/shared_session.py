"""`shared_session`: two principals use one session, thread or conversation."""

from collections.abc import Iterable, Iterator
from functools import cache

from leakline.config.directory import Directory
from leakline.lookups.lookups import Lookups
from leakline.model.facts import SessionUse
from leakline.model.findings import Hop
from leakline.signals.hit import Hit, place_of


def detect(uses: Iterable[SessionUse], lookups: Lookups, directory: Directory) -> Iterator[Hit]:
    first_use = cache(lookups.first_use)
    for use in uses:
        first = first_use(use.session_id) or use
        owner, reader = first.principal, use.principal
        if (
            use.anonymous
            or not directory.apart(owner, reader)
            or directory.is_shared(use.session_id)
        ):
            continue
        yield Hit(
            signal="shared_session",
            owner=owner,
            exposed_to=reader,
            subject=f"session {use.session_id}",
            message=f"{reader} used {owner}'s session {use.session_id}",
            advice=(
                f"check how {use.attribute} is chosen: it must be unique to the user. If it is a "
                "group chat, declare the group or list the id under shared_scopes"
            ),
            confidence=0.9,
            # In a trace, "default" may be a mere label. In a store it is one thread for all.
            note=use.trace_id is not None and directory.is_placeholder(use.session_id),
            exposure=place_of(use),
            path=(Hop("recorded", owner, place_of(first)),),
        )
