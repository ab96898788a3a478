"""Asks the real retrieval path, as one principal, for the rows of another. It plants nothing."""

from leakline.sources.stores.prober.run import probe

__all__ = ["probe"]
