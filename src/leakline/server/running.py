"""The life of the server: open the state, listen, and on a signal finish what was begun."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, closing
from importlib.util import find_spec

import uvicorn
from msgspec import structs

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding
from leakline.pipeline.monitor import Monitor
from leakline.rules.loading import load_rules
from leakline.server.access import Access
from leakline.server.address import Address, listen, resolve
from leakline.server.backend_poller import polling_backends
from leakline.server.decoding import OffloadingDecoder
from leakline.server.receiver import Receiver
from leakline.server.routes import application
from leakline.server.store_poller import polling_stores
from leakline.text.embeddings import embedder

_logger = logging.getLogger("leakline")

_GRACE_SECONDS = 4
"""For open requests, on each of two ports. Docker waits ten seconds before it kills."""
_IDLE_SECONDS = 120
"""Longer than exporters keep a connection, so that they never send on one that is closing."""


def run_server(
    settings: Settings,
    stores: Sequence[str],
    on_finding: Callable[[Finding], object],
    backends: Sequence[str] = (),
) -> None:
    """Serve until SIGINT or SIGTERM. Call it from the main thread."""
    address = resolve(settings.server.host, settings.server.port)
    access = Access(address, settings.server.token, settings.server.send_token)
    rules = load_rules(settings.rules)
    with ExitStack() as stack:
        decoder = stack.enter_context(closing(OffloadingDecoder(settings, rules)))
        if settings.semantic:
            embedder(settings.semantic_model)  # once running, a bad model could only be a gap
        listener = stack.enter_context(listen(address))
        settings = _with_url(settings, Address(address.ip, listener.getsockname()[1]))
        monitor = stack.enter_context(closing(Monitor(settings, rules, on_finding)))
        if stores:
            stack.enter_context(polling_stores(stores, monitor, settings, rules))
        if backends:
            stack.enter_context(polling_backends(backends, monitor, settings, rules))
        if not settings.state.dir:
            _logger.warning("keeping everything in memory; give --state DIR to outlive a restart")
        monitor.start()
        receiver = Receiver(monitor, settings, decoder)
        asyncio.run(_serve(listener, address, monitor, receiver, access, settings.server.grpc_port))
        if not settings.state.dir:
            monitor.report(flush=True)  # no later run will judge the traces that lack their root
    _logger.info("stopped")


def _with_url(settings: Settings, bound: Address) -> Settings:
    """Alerts link to where the server listens, unless the settings say where people reach it."""
    host = f"{socket.gethostname()}:{bound.port}" if bound.ip.is_unspecified else str(bound)
    alerts = structs.replace(settings.alerts, page_url=settings.alerts.page_url or f"http://{host}")
    return structs.replace(settings, alerts=alerts)


async def _serve(
    listener: socket.socket,
    address: Address,
    monitor: Monitor,
    receiver: Receiver,
    access: Access,
    grpc_port: int | None,
) -> None:
    config = uvicorn.Config(
        application(monitor, receiver, access),
        http="h11",  # the same parser whatever else is installed
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",  # below that, a stray client could fill the log
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    async with AsyncExitStack() as stack:
        # uvicorn raises the signal again once it has stopped, which by default would end the
        # process before the monitor is closed.
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        if grpc_port is not None:
            grpc = _grpc(Address(address.ip, grpc_port), receiver, access)
            _logger.info("receiving OTLP over gRPC at %s", await stack.enter_async_context(grpc))
        bound = Address(address.ip, listener.getsockname()[1])
        _logger.info("receiving OTLP at http://%s/v1/traces", bound)
        _logger.info("findings are at http://%s/", bound)
        await server.serve([listener])


def _grpc(
    address: Address, receiver: Receiver, access: Access
) -> AbstractAsyncContextManager[Address]:
    if not find_spec("grpc"):
        raise LeaklineError.missing_extra("grpc", "--grpc-port")
    from leakline.server.otlp_grpc import listening

    return listening(address, receiver, access, _GRACE_SECONDS)
