"""Tests a retrieval path by searching, as one principal, for another's rows. It writes nothing."""

from leakline.sources.stores.prober.run import probe

__all__ = ["probe"]
