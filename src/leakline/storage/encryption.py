"""Encrypts the database's values under the state's key, and hashes the names that find them."""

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


class StateCipher:
    def __init__(self, secret: str) -> None:
        keys = HKDF(SHA256(), 64, salt=None, info=b"leakline state").derive(_utf8(secret))
        self._cipher, self._lookup_key = AESGCM(keys[:32]), keys[32:]

    def lookup(self, name: str) -> bytes:
        """An id that is the same for the same name, and tells nothing of it without the key."""
        return hmac.digest(self._lookup_key, _utf8(name), "sha256")[:16]

    @property
    def check(self) -> int:
        """Stored beside the data, to tell a wrong key from damage."""
        return int.from_bytes(self.lookup("key check")[:7])

    def encrypt(self, value: object) -> bytes:
        try:
            plain = _MSGPACK + msgspec.msgpack.encode(value)
        except UnicodeEncodeError:  # a lone surrogate in an id, which only JSON can escape
            plain = _JSON + json.dumps(msgspec.to_builtins(value)).encode()
        return self.encrypt_bytes(plain)

    def decrypt(self, encrypted: bytes, value_type: Any) -> Any:
        plain = self.decrypt_bytes(encrypted)
        if plain.startswith(_JSON):
            return msgspec.convert(json.loads(plain[1:]), value_type)
        return msgspec.msgpack.decode(memoryview(plain)[1:], type=value_type)

    def encrypt_bytes(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def decrypt_bytes(self, encrypted: bytes) -> bytes:
        """Raises `InvalidTag` if a bit was changed."""
        if not isinstance(encrypted, bytes) or len(encrypted) < _NONCE_BYTES:
            raise InvalidTag
        return self._cipher.decrypt(encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:], None)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
