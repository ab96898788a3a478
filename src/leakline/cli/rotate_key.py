"""`leakline rotate-key`."""

from pathlib import Path

import click

from leakline.cli import options
from leakline.cli.failures import say
from leakline.cli.stored import open_state
from leakline.model.errors import LeaklineError


@click.command("rotate-key")
@click.option(
    "--new-key-file", metavar="FILE", help="Holds the new key. By default a random one is made."
)
@options.state
@options.config
def rotate_key(new_key_file: str | None, **_: object) -> None:
    """Encrypt a state under a new key."""
    from leakline.pipeline import key_rotation

    settings = options.settings_from()
    if settings.state.key and new_key_file is None:
        raise LeaklineError("the key is set outside the state, so give the new one: --new-key-file")
    secret = None if new_key_file is None else _read_key(new_key_file)
    with open_state(settings) as database:
        key_rotation.rotate_key(database, secret)
    if secret:
        say("changed the key; set LEAKLINE_STATE_KEY to it, and restart servers and sensors")
    else:
        say("changed the key, which is in the state's file 'key'")


def _read_key(path: str) -> str:
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise LeaklineError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise LeaklineError(f"{path}: must be text in UTF-8") from None
    if not secret:
        raise LeaklineError(f"{path}: is empty")
    return secret
