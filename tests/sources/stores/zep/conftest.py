import httpx
import pytest

from tests.sources.stores.zep.service import KEY, Service


@pytest.fixture
def service():
    return Service()


@pytest.fixture
def zep(service):
    from zep_cloud import Zep

    transport = httpx.Client(transport=httpx.MockTransport(service))
    return Zep(api_key=KEY, base_url="http://127.0.0.1/api/v4", httpx_client=transport)
