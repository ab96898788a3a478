"""Signs a JSON object with Ed25519, and checks such a signature.

What is signed is the object without its `signature`, with sorted keys, no spaces and only ASCII. So
a record stays valid when it is indented, re-encoded or has its keys reordered.
"""

import json
import os
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from leakline.model.errors import LeaklineError

_LARGEST_FILE = 64 << 20
_KEY_BYTES = 32


def default_key_path() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or Path("~/.config").expanduser()
    return Path(folder, "leakline", "signing-key.pem")


def signing_key(path: Path, *, create: bool) -> Ed25519PrivateKey:
    """The key in a PEM file, which with `create` is made if it is missing."""
    if create and not path.exists():
        _create_key(path)
    try:
        key = serialization.load_pem_private_key(_read(path), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise LeaklineError(f"{path}: not an Ed25519 private key in PEM form, without a password")
    return key


def public_key(given: str) -> str:
    """In hexadecimal, given that or the path of a PEM file with either half of the key."""
    try:
        if len(raw := bytes.fromhex(given)) == _KEY_BYTES:
            return raw.hex()
    except ValueError:
        pass
    if b"PRIVATE KEY" in (data := _read(Path(given))):
        return public_half(signing_key(Path(given), create=False))
    try:
        key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise LeaklineError(f"{given}: not an Ed25519 public key in PEM form")
    return key.public_bytes_raw().hex()


def public_half(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def signed(fields: dict[str, Any], key: Ed25519PrivateKey) -> dict[str, Any]:
    value = key.sign(_canonical(fields)).hex()
    signature = {"algorithm": "Ed25519", "public_key": public_half(key), "value": value}
    return fields | {"signature": signature}


def read_signed(path: Path) -> dict[str, Any]:
    """The signed object in a file."""
    try:
        found = json.loads(_read(path), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise LeaklineError(f"{path}: not a signed record: {error}") from None
    if not isinstance(found, dict) or not isinstance(found.get("signature"), dict):
        raise LeaklineError(f"{path}: not a signed record: it has no signature")
    return found


def signer(record: dict[str, Any]) -> str | None:
    """The public key that signed the record as it stands, or None if it has been changed."""
    signature = record["signature"]
    fields = {name: value for name, value in record.items() if name != "signature"}
    if (
        signature.keys() != {"algorithm", "public_key", "value"}
        or signature["algorithm"] != "Ed25519"
    ):
        return None
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signature["public_key"]))
        key.verify(bytes.fromhex(signature["value"]), _canonical(fields))
    except (InvalidSignature, ValueError, TypeError):
        return None
    return key.public_bytes_raw().hex()


def _canonical(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two values under one key, and the check the last."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _create_key(path: Path) -> None:
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(pem)
    except OSError as error:
        if not path.is_file():  # or else another run has just made it
            cause = f"cannot make a signing key: {error.strerror}"
            raise LeaklineError(f"{path}: {cause}; name one with --signing-key") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError as error:
        raise LeaklineError(f"{path}: cannot read: {error.strerror}") from None
