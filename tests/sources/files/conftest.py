import pytest

from leakline.model.coverage import Gap
from leakline.sources.files.files import open_input
from leakline.sources.files.records import records


@pytest.fixture
def read(tmp_path):
    """Reads bytes or text as a file. Gives the values of its records, and its gaps."""

    def read(content):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_input(str(path)) as input:
            found = list(records(input, known={"id", "content"}.__contains__))
        return (
            [item.value for item in found if not isinstance(item, Gap)],
            [item for item in found if isinstance(item, Gap)],
        )

    return read
