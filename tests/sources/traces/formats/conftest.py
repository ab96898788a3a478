import json

import pytest

from leakline.model.coverage import Gap
from leakline.sources.traces.formats import read_traces


@pytest.fixture
def read(tmp_path):
    """Reads a path, bytes, text or a JSON value as a file. Gives its spans and its gaps."""

    def read(content, **options):
        if hasattr(content, "read_bytes"):
            content = content.read_bytes()
        elif not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        (path := tmp_path / "export").write_bytes(content)
        found = list(read_traces(str(path), **options))
        return (
            [item for item in found if not isinstance(item, Gap)],
            [item for item in found if isinstance(item, Gap)],
        )

    return read


@pytest.fixture
def spans(read):
    """The spans of content that must be read without a gap."""

    def spans(content):
        found, gaps = read(content)
        assert gaps == []
        return found

    return spans
