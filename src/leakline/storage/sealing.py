"""The state's key: values are encrypted under it, and what they are looked up by is hashed."""

import hmac
import json
import os
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_NONCE_BYTES = 12
_MSGPACK, _JSON = b"m", b"j"


class Seal:
    def __init__(self, secret: str) -> None:
        keys = HKDF(SHA256(), 64, salt=None, info=b"leakline state").derive(_utf8(secret))
        self._cipher, self._lookup_key = AESGCM(keys[:32]), keys[32:]

    def lookup(self, name: str) -> bytes:
        """An id that is the same for the same name, and tells nothing of it without the key."""
        return hmac.digest(self._lookup_key, _utf8(name), "sha256")[:16]

    @property
    def check(self) -> int:
        """Stored beside the data, it tells a wrong key from damage."""
        return int.from_bytes(self.lookup("key check")[:7])

    def encrypt(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        """Raises `InvalidTag` if a bit was changed."""
        if not isinstance(sealed, bytes) or len(sealed) < _NONCE_BYTES:
            raise InvalidTag
        return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)

    def close(self, value: object) -> bytes:
        try:
            plain = _MSGPACK + msgspec.msgpack.encode(value)
        except UnicodeEncodeError:  # a lone surrogate in an id, which only JSON can escape
            plain = _JSON + json.dumps(msgspec.to_builtins(value)).encode()
        return self.encrypt(plain)

    def open(self, sealed: bytes, shape: Any) -> Any:
        plain = self.decrypt(sealed)
        if plain.startswith(_JSON):
            return msgspec.convert(json.loads(plain[1:]), shape)
        return msgspec.msgpack.decode(memoryview(plain)[1:], type=shape)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
