"""What SDKs and scrubbers write in place of a value. It is the same for everyone, so it is never
an id and never evidence."""

import re

_PRESIDIO_ENTITIES = (
    "CREDIT_CARD|CRYPTO|DATE_TIME|EMAIL_ADDRESS|IBAN_CODE|IP_ADDRESS|LOCATION|MEDICAL_LICENSE|NRP"
    "|ORGANIZATION|PERSON|PHONE_NUMBER|UK_NHS|URL|US_[A-Z_]{3,20}"
)
_WORDS = "redacted|scrubbed|masked|filtered|elided|hidden"
_MASK = re.compile(
    rf"[\[<](?:(?i:(?:fully )?(?:{_WORDS}))(?:[ _:][^\]>\n]{{0,80}})?"
    rf"|(?:{_PRESIDIO_ENTITIES})(?:_\d+)?)[\]>]"
    r"|__REDACTED__|redacted-by-litellm"
)
_WHOLE = re.compile(rf"\s*(?:{_MASK.pattern}|REDACTED|\*{{3,}})\s*")
_STARS = re.compile(r"\*{4,}")
_BRACKETED = re.compile(r"\[\w")
_LONGEST = 120
MASKED = "\x1a"
MASK_SIGNS = ("[", "<", "****", "__RED", "-by-litellm")
"""Every mask holds one of these."""


def is_mask(text: str) -> bool:
    """Whether the whole text was replaced."""
    return len(text) <= _LONGEST and _WHOLE.fullmatch(text) is not None


def is_masked_id(name: str) -> bool:
    """Whether any of an id was replaced: "a***@example.com" may be several people."""
    return "***" in name or name == "REDACTED" or _MASK.search(name) is not None


def without_masks(text: str) -> str:
    """The text with MASKED for each character of its masks, so that offsets stay as they were."""
    if "****" in text:  # three may be Markdown
        text = _STARS.sub(lambda stars: MASKED * len(stars[0]), text)
    if not (_BRACKETED.search(text) or "<" in text or "__RED" in text or "-by-litellm" in text):
        return text
    return _MASK.sub(lambda mask: MASKED * len(mask[0]), text)
