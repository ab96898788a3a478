"""How to observe a retrieval function of the application's own."""

from collections import deque

from leakline.sources.files.values import as_id
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.generic.function import results_of

_CALLER_PARAMETERS = ("principal", "principal_id", "user_id", "user")
# Going through any other iterable, such as a query set, might run it or use it up.
_IN_MEMORY: tuple[type, ...] = (list, tuple, set, frozenset, deque, type({}.values()))


def _claimed(arguments: Arguments) -> str | None:
    for name in _CALLER_PARAMETERS:
        if isinstance(value := arguments.get(name), str | int):
            return as_id(value)
    return None


CALL = Call(path="", claimed=_claimed, reads=lambda _, result: results_of(result, _IN_MEMORY))


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # a partial has no name of its own
    return getattr(function, "__name__", type(function).__name__)
