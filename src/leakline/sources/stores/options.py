"""Settings for one store of several, written after its name: app.db#table=notes&principal_id=by."""

import os
from urllib.parse import unquote

from msgspec import structs

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable, scheme

_SETTINGS = ("table", "query", "namespace", "owner_tag")
_API_KEY_VARIABLE = "api_key_env"


def without_options(target: str) -> str:
    """The path or URL alone. A # in a file's own name, or in a password, starts no options."""
    if scheme(target):
        address, _, options = target.partition("#")
        return target if "@" in options and "@" not in address else address
    addresses = (
        target[:at] for at in range(len(target), 0, -1) if target[at : at + 1] in ("", "#")
    )
    return next(filter(os.path.exists, addresses), target)


def with_options(target: str, settings: StoreSettings) -> tuple[str, StoreSettings]:
    """Split a target into its address and its settings. Unknown options map columns."""
    address = without_options(target)
    changes: dict[str, object] = {}
    columns = dict(settings.columns)
    for option in filter(None, target[len(address) + 1 :].split("&")):
        name, is_pair, value = map(unquote, option.partition("="))
        if not is_pair:
            changes["table"] = name
        elif name in _SETTINGS:
            changes[name] = value or None
        elif name != _API_KEY_VARIABLE:
            columns[name] = value
        elif value and value not in os.environ:
            raise LeaklineError(f"{printable(address)}: the variable that {name} names is not set")
        else:
            changes["api_key"] = os.environ.get(value)
    return address, structs.replace(settings, columns=columns, **changes)
