"""When two spellings of an id are one id, and when they only look alike."""

import unicodedata


def composed(name: str) -> str:
    """One form for spellings that Unicode defines as equal, such as "é" in one or two parts."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def look_alike(first: str | None, second: str | None) -> bool:
    """Whether two different ids differ only in case, spacing or the width of characters."""
    return bool(first and second and first != second and _folded(first) == _folded(second))


def _folded(name: str) -> str:
    characters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in characters if not (c.isspace() or unicodedata.category(c) == "Cf"))
