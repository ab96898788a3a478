"""Names of spans, calls and files with their ids taken out, so that one step has one name."""

import re
from collections.abc import Iterable
from functools import lru_cache

_ID = re.compile(
    r"""
    [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+                       # an email address
    | (?<![^\W_]) (?:
        [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}  # a UUID
        | [0-9a-f]{8,}
        | (?=[a-fA-F]*\d)[0-9a-fA-F]{4,}
        | \d[^\W_]*
        | (?=[^\W_]{6})[^\W\d_]+\d+[^\W\d_][^\W_]*          # digits amid letters, as in nanoids
    ) (?![^\W_])
    | \d+(?![^\W_])                                         # a counter, as in "worker12"
    """,
    re.VERBOSE,
)
_RUN_OF_IDS = re.compile(r"\*(?:[-_.:]?\*)+")
_LONGEST = 200
"""Some frameworks put a whole prompt in a span's name."""


def without_ids(name: str, known: Iterable[str | None] = ()) -> str:
    """`name` with `*` for each id, as in "GET /users/*/memory".

    `known` lists ids that do not look like ids, such as the user name "alice".
    """
    for value in known:
        if value and value in name:
            name = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", "*", name)
    return _masked(name[:_LONGEST])


@lru_cache(maxsize=4096)
def _masked(name: str) -> str:
    return _RUN_OF_IDS.sub("*", _ID.sub("*", name))
