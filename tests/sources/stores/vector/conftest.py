import pytest

from tests.sources.stores.vector.databases import NOTES, OPENERS


@pytest.fixture
def empty(kind, tmp_path, request):
    with OPENERS[kind](tmp_path / kind, request) as database:
        yield database


@pytest.fixture
def filled(empty):
    """With each user's notes in the collection "notes"."""
    empty.write("notes", NOTES)
    return empty
