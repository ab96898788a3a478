"""Working with an application's client object, whose SDK Leakline does not depend on."""

from collections.abc import Coroutine
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")


def is_instance(client: object, package: str, *names: str) -> bool:
    """`isinstance` for classes of a package that may not be installed. It sees through proxies."""
    return any(
        kind.__name__ in names and kind.__module__.partition(".")[0] == package
        for kind in client.__class__.__mro__
    )


def run_coroutine(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine in a new thread, since the caller's may already have an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1, "leakline") as thread:
        return thread.submit(copy_context().run, asyncio.run, coroutine).result()
