"""Keeps `Text.plain` within reach of the process that read it, since no state may hold it."""

import threading
from collections.abc import Collection, Mapping
from typing import Protocol

from leakline.model.facts import Digest, Text
from leakline.storage.catalog import Contents
from leakline.storage.ciphers import Keys
from leakline.storage.store import Store
from leakline.text.postings import text_codes

_OVERHEAD = 200
"""Bytes that an entry takes besides its characters."""


class PlainTexts(Protocol):
    def remember(self, texts: Mapping[Digest, Text]) -> None: ...

    def recall(self, digests: Collection[Digest]) -> Mapping[Digest, str]:
        """Those that are no longer known are left out."""


class RecentTexts:
    """For a monitor: the latest texts, up to about `most_bytes`. Any thread may use it."""

    def __init__(self, most_bytes: int) -> None:
        self._half = most_bytes // 2
        self._lock = threading.Lock()
        self._newer: dict[Digest, str] = {}
        self._older: dict[Digest, str] = {}
        self._size = 0

    def remember(self, texts: Mapping[Digest, Text]) -> None:
        with self._lock:
            for digest, text in texts.items():
                if text.plain and digest not in self._newer:
                    if self._size > self._half:
                        self._older, self._newer, self._size = self._newer, {}, 0
                    self._newer[digest] = text.plain
                    self._size += len(text.plain) + _OVERHEAD

    def recall(self, digests: Collection[Digest]) -> dict[Digest, str]:
        with self._lock:
            return {
                d: plain for d in digests if (plain := self._newer.get(d) or self._older.get(d))
            }


class SpilledTexts:
    """For a run: all its texts. Those before the latest batch are in a temporary store."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._latest: dict[Digest, str] = {}

    def remember(self, texts: Mapping[Digest, Text]) -> None:
        if texts:
            self.spill(self._latest)
            self._latest = {digest: text.plain for digest, text in texts.items()}

    def spill(self, texts: Mapping[Digest, str]) -> None:
        with self.store.new_part(Contents("index", 0, 0, 0, 0)) as writer:
            records = (plain.encode(errors="surrogatepass") for plain in texts.values())
            writer.add_records("plain", self._hashed(texts), records)

    def recall(self, digests: Collection[Digest]) -> dict[Digest, str]:
        found = {digest: self._latest[digest] for digest in digests if digest in self._latest}
        if self.store.parts and (missing := [d for d in digests if d not in found]):
            hashed = self._hashed(missing)
            by_hash = dict(zip(hashed.tolist(), missing, strict=True))
            for key, _, _, record in self.store.records("plain", hashed):
                found[by_hash[key]] = record.decode(errors="surrogatepass")
        return found

    def _hashed(self, digests: Collection[Digest]) -> Keys:
        return self.store.hasher.fingerprints(text_codes(digests))
