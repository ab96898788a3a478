"""A stand-in for Engram 1.7's HTTP server, which runs FTS5 queries on a real Engram file.

No build of Engram can be installed, so test_stand_in.py holds this to recorded replies.
"""

import sqlite3
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.sources.stores.serving import serving

RECORDED = Path(__file__).parents[4] / "examples/gallery/engram"

_OBSERVATION = (
    "t.id, t.session_id, t.type, t.title, t.content, t.project, t.scope, t.topic_key,"
    " t.revision_count, t.duplicate_count, t.last_seen_at, t.created_at, t.updated_at"
)
_LIVE = "t.deleted_at IS NULL AND :scope IN ('', t.scope)"
_QUERIES = {
    "/search": f"""
        SELECT {_OBSERVATION}, f.rank FROM observations_fts f JOIN observations t ON t.id = f.rowid
        WHERE observations_fts MATCH :q AND {_LIVE} AND {{}} ORDER BY f.rank LIMIT min(:limit, 20)
    """,
    "/prompts/search": """
        SELECT t.* FROM prompts_fts f JOIN user_prompts t ON t.id = f.rowid
        WHERE prompts_fts MATCH :q AND {} ORDER BY f.rank LIMIT :limit
    """,
    "/observations/recent": f"""
        SELECT {_OBSERVATION} FROM observations t WHERE {_LIVE} AND {{}}
        ORDER BY created_at DESC, id LIMIT :limit
    """,
    "/prompts/recent": "SELECT * FROM user_prompts t WHERE {} LIMIT :limit",
    "/sessions/recent": """
        SELECT id, project, started_at, ended_at, summary,
               (SELECT count(*) FROM observations WHERE session_id = t.id AND deleted_at IS NULL)
               AS observation_count
        FROM sessions t WHERE {} LIMIT :limit
    """,
}
_CONTEXT = {
    "Sessions": (
        "/sessions/recent",
        "**{project}** ({started_at}): {summary} [{observation_count} observations]",
    ),
    "User Prompts": ("/prompts/recent", "{created_at}: {content}"),
    "Observations": ("/observations/recent", "[{type}] **{title}**: {content}"),
}


class StandIn:
    def __init__(self, file):
        self.file = file
        self.unfiltered = set()
        """Paths whose project filter is broken."""
        self.replies = {"/health": (200, {"status": "ok", "service": "engram"})}

    def serving(self):
        return serving(lambda request: self.answer(request.path))

    def answer(self, url):
        path, asked = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        if path in self.replies:
            return self.replies[path]
        if path == "/context":
            return 200, {"context": self._context(asked)}
        if path not in _QUERIES:
            return 404, {}
        if path.endswith("search") and "q" not in asked:
            return 400, {"error": "q parameter is required"}
        try:
            return 200, self._rows(path, asked) or None
        except sqlite3.OperationalError as error:
            return 500, {"error": str(error)}

    def _rows(self, path, asked):
        values = {"project": "", "scope": ""} | asked
        values["q"] = " ".join(f'"{word}"' for word in asked.get("q", "").split())
        values["limit"] = int(asked.get("limit", 10))
        project = "1" if path in self.unfiltered else ":project IN ('', t.project)"
        rows = map(dict, self._database.execute(_QUERIES[path].format(project), values))
        return [{key: cell for key, cell in row.items() if cell is not None} for row in rows]

    @cached_property
    def _database(self):
        uri = f"{self.file.as_uri()}?immutable=1"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        database.row_factory = sqlite3.Row
        return database

    def _context(self, asked):
        text = "## Memory from Previous Sessions\n\n"
        for title, (path, entry) in _CONTEXT.items():
            rows = self._rows(path, asked | {"limit": 20})
            lines = "".join(f"- {entry.format_map({'summary': ''} | row)}\n" for row in rows)
            text += f"### Recent {title}\n{lines}\n"
        return text
