"""What a package needs to add a memory engine (see docs/architecture.md)."""

from leakline.sources.stores.engine import Call, Engine, Result, Retrieval, Store

__all__ = ["Call", "Engine", "Result", "Retrieval", "Store"]
