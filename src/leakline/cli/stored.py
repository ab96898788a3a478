"""How the commands that work on an existing state open it."""

from typing import TYPE_CHECKING

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError

if TYPE_CHECKING:
    from leakline.storage.database import Database


def open_state(settings: Settings) -> "Database":
    """A mistyped directory is an error: made afresh, it would look like one without findings."""
    if not settings.state.dir:
        raise LeaklineError("name the state with --state DIR, LEAKLINE_STATE_DIR or state.dir")
    from leakline.storage.database import Database

    return Database(settings.state, create=False)
