"""What wrapt's proxies lack in order to pass for the original everywhere."""

from copy import copy, deepcopy
from typing import Any


class Transparent:
    """Prints as the original does. A copy or a pickle is of the original, and so is not watched."""

    __slots__ = ()
    __wrapped__: Any

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __copy__(self) -> Any:
        return copy(self.__wrapped__)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return deepcopy(self.__wrapped__, memo)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return copy, (self.__wrapped__,)
