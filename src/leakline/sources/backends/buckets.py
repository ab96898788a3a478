"""Exports on S3, Google Cloud Storage or Azure, through fsspec and each cloud's own credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from leakline.model.errors import LeaklineError
from leakline.model.time import to_nanoseconds
from leakline.sources.backends.backend import File, Item, Window
from leakline.sources.files import limits
from leakline.sources.files.values import parse_time
from leakline.sources.stores.address import printable, scheme

EXTRAS = {
    "s3": ("s3", "s3fs"),
    "gs": ("gcs", "gcsfs"),
    "gcs": ("gcs", "gcsfs"),
    "az": ("azure", "adlfs"),
    "abfs": ("azure", "adlfs"),
    "abfss": ("azure", "adlfs"),
}
"""By scheme: our extra, and the package that it installs."""
_TIME_KEYS = ("LastModified", "last_modified", "updated")


class Bucket:
    needs_since = False
    account = ""

    def __init__(self, url: str) -> None:
        self.name = printable(url)
        self._url = url
        self._scheme = scheme(url) or ""
        extra, package = EXTRAS[self._scheme]
        if not find_spec(package):
            raise LeaklineError.missing_extra(extra, f"reading {self._scheme}://")

    def read(self, window: Window) -> Iterator[Item]:
        """The files that were last written in `window`."""
        from fsspec.core import url_to_fs

        with _explained(self.name):
            system, path = url_to_fs(self._url, use_listings_cache=False, skip_instance_cache=True)
            found = (system.glob if "*" in path else system.find)(path, detail=True)
            times = {
                f"{self._scheme}://{key}": _modified(system, key, info)
                for key, info in sorted(found.items())
                if info["type"] == "file" and info["size"] and not _is_hidden(key)
            }
        if not times:
            raise LeaklineError(f"{self.name}: there are no files there")
        for name, modified in times.items():
            if window.since <= modified < window.until:
                yield File(name, modified, _chunks(system, name))


def _chunks(system: Any, name: str) -> Iterator[bytes]:
    with _explained(name), system.open(name.partition("://")[2], "rb") as file:
        yield from iter(partial(file.read, 8 * limits.MIB), b"")


def _is_hidden(key: str) -> bool:
    return key.rpartition("/")[2].startswith(".")


def _modified(system: Any, key: str, info: dict[str, Any]) -> int:
    listed = next((info[name] for name in _TIME_KEYS if info.get(name)), None)
    return parse_time(listed) or to_nanoseconds(system.modified(key))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Each cloud's SDK has errors of its own, whose text may hold a signed URL."""
    try:
        yield
    except FileNotFoundError:
        raise LeaklineError(f"{name}: there is no such bucket or file") from None
    except Exception as error:
        raise LeaklineError(
            f"{name}: cannot be read ({type(error).__name__}); check the URL and the credentials"
        ) from None
