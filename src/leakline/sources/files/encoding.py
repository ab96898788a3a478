"""Text encodings, as editors, shells and spreadsheets save them."""

import codecs

WINDOWS_FALLBACK = "leakline-windows-1252"
"""An error handler that reads what is not UTF-8 as Windows-1252, which spreadsheets write."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error(WINDOWS_FALLBACK, _as_windows_1252)


def wide_encoding(head: bytes) -> str | None:
    """The kind of UTF-16 or UTF-32 that `head` is in, with or without a byte order mark."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        start = head[:16].decode(name, "replace")
        if start and start.isascii() and "".join(start.split()).isprintable():
            return name
    return None
