"""Encryption for part files, where values must be found and read without decrypting the rest."""

import os
from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from hashlib import blake2b

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from leakline.storage.packing import pack_each

Keys = NDArray[np.uint64]
_BlockCipher = Callable[[bytes], bytes]
"""Encrypts each block by itself."""

BLOCK = 16
"""Bytes in an AES block."""
_BLOCKS_AT_ONCE = 1 << 13
"""Few enough to stay in the processor's cache."""
HASH_KEY_MARK = b"3"
"""Starts the key of a `KeyHasher`, except in a state that was begun in format 2."""


def new_key() -> bytes:
    """Two 256-bit keys, one for each job of `KeyHasher` or `PartCipher`."""
    return os.urandom(64)


def extended_key(key: bytes) -> bytes:
    """The key of a `KeyHasher` whose hashes are those under `key`, `rehashed`."""
    return key + os.urandom(32)


class KeyHasher:
    """Keyed 64-bit hashes. Without the key, a guessed name or word cannot be checked.

    Not thread-safe.
    """

    def __init__(self, key: bytes) -> None:
        starts = range(len(key) % 32, len(key), 32)  # after the mark, if there is one
        self._fingerprints, self._names, *self._rotations = (
            _block_cipher(key[start : start + 32]) for start in starts
        )
        self._format_2_key = None if starts.start else key[32:64]

    def names(self, names: Iterable[Hashable]) -> Keys:
        """Each name is shortened to one block, which is then encrypted.

        A state of format 2 lacks the names to hash them anew, so it keeps its slower BLAKE2.
        """
        packed = pack_each(names)
        if key := self._format_2_key:
            digests = [blake2b(key + name, digest_size=8).digest() for name in packed]
            hashes = np.frombuffer(b"".join(digests), "<u8")
        else:
            hashes = np.frombuffer(self._names(b"".join(map(xxh3_128_digest, packed))), "<u8")[::2]
        return reduce(_rehash, self._rotations, hashes.copy())

    def fingerprints(self, fingerprints: Keys) -> Keys:
        return reduce(_rehash, self._rotations, _hash(fingerprints, self._fingerprints))

    def rehashed(self, hashes: Keys) -> Keys:
        """What hashes from before the key was last extended are now."""
        return _rehash(hashes, self._rotations[-1])


class PartCipher:
    """Each part has a key of its own, so a position in its file is a nonce that never repeats."""

    def __init__(self, key: bytes) -> None:
        self._blocks = AESGCM(key[:32])
        self._rows_key = key[32:]

    def encrypt(self, position: int, plain: bytes) -> bytes:
        return self._blocks.encrypt(position.to_bytes(12), plain, None)

    def decrypt(self, position: int, encrypted: bytes) -> bytes:
        """Raises `InvalidTag` if a bit was changed."""
        return self._blocks.decrypt(position.to_bytes(12), encrypted, None)

    def crypt_array(self, position: int, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Encrypts or decrypts the array at `position`, with AES in counter mode."""
        counter = modes.CTR((position // BLOCK).to_bytes(BLOCK))
        result = np.empty(rows.size + BLOCK, np.uint8)
        encryptor = Cipher(algorithms.AES(self._rows_key), counter).encryptor()
        encryptor.update_into(rows.reshape(-1).data, result.data)
        return result[: rows.size].reshape(rows.shape)

    def crypt_rows(
        self, position: int, numbers: NDArray[np.integer], rows: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        """Like `crypt_array`, for the rows with these numbers. A row must be whole blocks."""
        blocks = rows.shape[1] // BLOCK
        starts = position // BLOCK + numbers.astype(np.int64) * blocks
        counters = (starts[:, None] + np.arange(blocks)).ravel()
        stream = _encrypt_numbers(_block_cipher(self._rows_key), counters)
        return rows ^ stream.view(np.uint8).reshape(rows.shape)


def _block_cipher(key: bytes) -> _BlockCipher:
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update


def _hash(numbers: Keys, cipher: _BlockCipher) -> Keys:
    hashes = np.empty(len(numbers), np.uint64)
    for start in range(0, len(numbers), _BLOCKS_AT_ONCE):
        some = slice(start, start + _BLOCKS_AT_ONCE)
        hashes[some] = _encrypt_numbers(cipher, numbers[some])[:, 0]
    return hashes


def _rehash(hashes: Keys, cipher: _BlockCipher) -> Keys:
    """The last bit is ignored, since the ids that are stored lack it."""
    return _hash(hashes >> np.uint64(1), cipher)


def _encrypt_numbers(cipher: _BlockCipher, numbers: NDArray[np.integer]) -> Keys:
    """AES as a pseudorandom function: two 64-bit words for each number."""
    blocks = np.zeros((len(numbers), 2), ">u8")
    blocks[:, 1] = numbers
    return np.frombuffer(cipher(blocks.tobytes()), "<u8").reshape(-1, 2)
