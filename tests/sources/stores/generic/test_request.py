"""Probes of an application's own HTTP API."""

import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import leakline
from leakline import LeaklineError
from leakline.config.settings import StoreSettings
from leakline.sources.stores.engine import Result
from leakline.sources.stores.generic.templates import results_in
from leakline.sources.stores.registry import open_retrieval
from tests.sources.stores.serving import serving
from tests.sources.stores.vector.databases import NOTES
from tests.sources.stores.vector.reading import QUICKLY, errors, pairs

AWKWARD = """a&b=c/../d?#" ,"x":"{query} ${HOME} é;+%41\\"""
POST = """
# Search as a user
POST {url}/users/{{{{principal}}}}/search?q={{query}} HTTP/1.1
Authorization: Bearer ${{APP_TOKEN}}
X-User: {{principal}}
Cookie: user={{principal}}
Content-Type: {kind}

{body}
"""


@pytest.fixture
def store(tmp_path):
    (path := tmp_path / "notes.json").write_text(json.dumps(NOTES))
    return path


def retrieval(tmp_path, template):
    (file := tmp_path / "search.http").write_bytes(template.encode())
    return open_retrieval(str(file), StoreSettings())


@pytest.mark.parametrize("filters", [True, False])
def test_a_url_tells_a_sound_filter_from_a_broken_one(store, filters):
    def answer(request):
        asked = {name: value for name, [value] in parse_qs(urlsplit(request.path).query).items()}
        mine = [note for note in NOTES if not filters or note["user_id"] == asked["user"]]
        return 200, {"id": 1, "user": {"id": 2}, "echo": asked["q"], "data": {"hits": mine}}

    with serving(answer) as url:
        report = leakline.audit(
            store, probe=url + "/s?key=hunter2&user={principal}&q={query}", **QUICKLY
        )
    assert report.verdict == ("clean" if filters else "leak")
    assert len(pairs(report)) == (0 if filters else 6)
    assert report.coverage.probes[0].covered_rows == 6
    assert "hunter2" not in repr(report)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("kind", "body", "decode"),
    [
        ("application/json", '{"user": ["{principal}"],\n"q": ["{query}"]}', json.loads),
        ("application/x-www-form-urlencoded", "user={principal}\n&q={query}", parse_qs),
    ],
)
def test_values_stay_text_wherever_they_stand(tmp_path, monkeypatch, kind, body, decode, newline):
    monkeypatch.setenv("APP_TOKEN", "letmein")
    seen = []
    with serving(lambda request: seen.append(request) or (200, [])) as url:
        template = "\ufeff" + POST.format(url=url, kind=kind, body=body).replace("\n", newline)
        search = retrieval(tmp_path, template).search
        search(AWKWARD, "one\r\ntwo")
        for unsendable in ("..", "a\r\nX-Admin: 1"):
            with pytest.raises(LeaklineError, match="cannot be sent"):
                search(unsendable, "query")
    [request] = seen
    target = urlsplit(request.path)
    assert [*map(unquote, target.path.split("/"))] == ["", "users", AWKWARD, "search"]
    assert parse_qs(target.query) == {"q": ["one\r\ntwo"]}
    assert request.headers["x-user"].encode("latin-1").decode() == AWKWARD
    assert ";" not in request.headers["cookie"]
    assert request.headers["authorization"] == "Bearer letmein"
    assert decode(request.body.decode()) == {"user": [AWKWARD], "q": ["one\r\ntwo"]}


@pytest.mark.parametrize("reply", [(401, {}), (500, {}), (200, b"<html>Sign in</html>"), (200, [])])
def test_a_target_that_refuses_or_returns_nothing_is_never_clean(store, reply):
    with serving(lambda _: reply) as url:
        report = leakline.audit(store, probe=url + "/{principal}?q={query}", **QUICKLY)
    assert report.verdict == "unchecked"
    assert errors(report)


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("", "expected a request"),
        ("GET {url}/?q={{query}}", r"has no \{principal\}"),
        ("DELETE {url}/{{principal}}?q={{query}}", "a probe only reads"),
        ("GET {url}{{principal}}/?q={{query}}", "server's name"),
        ("GET {url}/{{principal}}?q={{query}}\nKey: ${{UNSET_KEY}}", "UNSET_KEY is not set"),
        ('POST {url}/{{principal}}\n{{"q": "{{query}}"}}', "an empty line before the body"),
        ('POST {url}/{{principal}}\n\n{{"q": {{query}}}}', "inside strings"),
        ("POST {url}/{{principal}}\nContent-Type: text/xml\n\n<q>{{query}}</q>", "can be JSON"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(tmp_path, template, cause):
    with serving(lambda _: (200, [])) as url, pytest.raises(LeaklineError, match=cause):
        retrieval(tmp_path, template.format(url=url))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (b"", []),
        (b"null", []),
        (b"Keeps bees\n", [Result(None, "Keeps bees")]),
        (b'["bees"]', [Result(None, "bees")]),
        (b'{"id": 1, "text": "a"}\n{"id": 2}\n', [Result("1", "a"), Result("2", None)]),
        (b'{"ids": [["1"]], "documents": [["a"]]}', [Result("1", "a")]),
        (b'{"hits": {"hits": [{"_id": 1, "_source": {"text": "a"}}]}}', [Result("1", "a")]),
        (b'{"id": 9, "status": "ok", "answer": "Keeps bees"}', [Result(None, "Keeps bees")]),
        (
            b'{"id": 9, "text": "a", "sources": [{"id": 1, "text": "b"}]}',
            [Result(None, "a"), Result("1", "b")],
        ),
    ],
)
def test_replies_of_any_shape(reply, expected):
    assert results_in(reply) == expected
