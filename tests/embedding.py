"""The default embedding model, for tests that carry the `model` marker."""

import pytest

from leakline import LeaklineError
from leakline.config.settings import Settings
from leakline.text.embeddings import embedder

MODEL = Settings().semantic_model


def model_or_skip():
    """Only a model that is out of reach skips. One that fails to load is a failure."""
    try:
        return embedder(MODEL)
    except LeaklineError as error:
        if "is damaged" in str(error):
            raise
        pytest.skip(str(error))
