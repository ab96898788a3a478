from tests.storage.conftest import state, watch, webhook

__all__ = ["state", "watch", "webhook"]
