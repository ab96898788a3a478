from contextlib import ExitStack, closing

import pytest
from starlette.testclient import TestClient

from leakline.config.loading import load_settings
from leakline.pipeline.monitor import Monitor
from leakline.rules.loading import load_rules
from leakline.server.access import Access
from leakline.server.address import resolve
from leakline.server.decoding import Decoder
from leakline.server.receiver import Receiver
from leakline.server.routes import application


@pytest.fixture
def connect():
    """Makes a server in this process and gives its client. Only asking for a report judges."""
    with ExitStack() as stack:

        def connect(**overrides):
            settings, rules = load_settings(None, overrides), load_rules([])
            monitor = stack.enter_context(closing(Monitor(settings, rules)))
            access = Access(
                resolve("127.0.0.1", 0), settings.server.token, settings.server.send_token
            )
            app = application(
                monitor, Receiver(monitor, settings, Decoder(settings, rules)), access
            )
            client = stack.enter_context(TestClient(app, base_url="http://localhost"))
            client.monitor = monitor
            return client

        yield connect


@pytest.fixture
def client(connect):
    return connect()
