import pytest

from leakline.sources.stores.address import printable


@pytest.mark.parametrize(
    ("target", "shown"),
    [
        ("postgresql://ann:hunter2@db:5432/app", "postgresql://db:5432/app"),
        ("postgresql://ann:hun/t?e@r#2@db/app?sslmode=require", "postgresql://db/app"),
        ("postgresql://db/app?user=ann&password=hun@ter2", "postgresql://db/app"),
        ("https://db/?api-key=hunter2", "https://db/"),
        ("host=db password=hunter2", "host=db password=..."),
        ("exports/ann@work.jsonl", "exports/ann@work.jsonl"),
    ],
)
def test_no_password_is_shown(target, shown):
    assert printable(target) == shown
