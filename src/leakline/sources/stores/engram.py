"""Engram: its SQLite file as the schema layer, and its HTTP server as the retrieval path."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row
from leakline.sources.files.values import as_id
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Engine, Result, Retrieval, Store, refuse_settings
from leakline.sources.stores.generic.cells import Cells, as_object, as_text, as_time
from leakline.sources.stores.http import HttpError, JsonClient, is_http
from leakline.sources.stores.sqlite import Sqlite, is_sqlite

_SEARCH_CAP = 20
_EVERYTHING = 2**31 - 1  # listings have a limit but no paging
_SIGNATURE = {
    "observations": {"session_id", "title", "content", "project"},
    "sessions": {"id", "project", "directory"},
}
_WANTED = {
    *("id", "session_id", "project", "scope", "title", "content", "summary"),
    "ownership_mode",
    *("created_at", "started_at", "ended_at", "deleted_at"),
}
# The three tables number their rows separately.
_OBSERVATION, _PROMPT, _SUMMARY = "", "prompt:", "summary:"
_CONTEXT_ENTRY = re.compile(r"^(?:- |#+ .*)", re.MULTILINE)


class EngramFile(Struct, frozen=True):
    database: Sqlite
    tables: Mapping[str, tuple[str, ...]]

    @property
    def name(self) -> str:
        return self.database.name

    def read(self) -> Iterator[Observation]:
        cells = Cells(self.name, "row")
        sessions = list(self._records("sessions"))
        # In newer releases, several projects may save to one session unless it is "project_owned".
        projects = {
            as_id(session["id"]): as_id(session["project"])
            for session in sessions
            if session.get("ownership_mode") != "shared"
        }
        summaries = (
            session | {"session_id": session["id"], "created_at": _ended(session)}
            for session in sessions
            if session.get("summary")
        )
        for prefix, records in (
            (_OBSERVATION, self._records("observations")),
            (_PROMPT, self._records("user_prompts")),
            (_SUMMARY, summaries),
        ):
            for record in records:
                session_id = as_id(record.get("session_id"))
                yield Row(
                    self.name,
                    f"{prefix}{record['id']}",
                    _text(record),
                    as_id(record.get("project")),
                    cells.time(record.get("created_at"), None),
                    session_id=session_id,
                    scope=as_id(record.get("scope")),
                    container=session_id and f"session {session_id}",
                    container_owner=projects.get(session_id),
                    deleted=bool(record.get("deleted_at")),
                    deleted_at=as_time(record.get("deleted_at")),
                )
        yield from cells.gaps()

    def _records(self, table: str) -> Iterator[dict[str, Any]]:
        """The rows of a table, with whichever wanted columns this release of Engram has."""
        columns = [column for column in self.tables.get(table, ()) if column in _WANTED]
        return self.database.rows(table, columns) if columns else iter(())


class EngramServer(Struct, frozen=True):
    client: JsonClient

    def search(self, project: str, query: str) -> list[Result]:
        asked = {"project": project, "q": query, "limit": _SEARCH_CAP}
        return [
            *self._results("/search", asked, _OBSERVATION),
            *self._results("/prompts/search", asked, _PROMPT),
        ]

    def listing(self, project: str) -> list[Result]:
        asked = {"project": project, "limit": _EVERYTHING}
        return [
            *self._results("/observations/recent", asked, _OBSERVATION),
            *self._results("/prompts/recent", asked, _PROMPT),
            *self._results("/sessions/recent", asked, _SUMMARY),
            *self._context(project),
        ]

    def _results(self, path: str, asked: Mapping[str, object], prefix: str) -> list[Result]:
        reply = self._get(path, asked)
        records = [] if reply is None else reply  # 1.7 answers null where nothing matches
        if not isinstance(records, list) or not all(
            isinstance(record, dict) and "id" in record for record in records
        ):
            raise self._unexpected(path)
        return [
            Result(f"{prefix}{record['id']}", text) for record in records if (text := _text(record))
        ]

    def _context(self, project: str) -> list[Result]:
        """The entries of the Markdown context that an agent starts with. They have no ids."""
        match self._get("/context", {"project": project}):
            case None:
                return []
            case {"context": str(markdown)}:
                entries = map(str.strip, _CONTEXT_ENTRY.split(markdown))
                return [Result(content=entry) for entry in entries if entry]
        raise self._unexpected("/context")

    def _get(self, path: str, asked: Mapping[str, object]) -> Any:
        """GET a path. Returns None for an unknown project, which newer releases answer with 404."""
        try:
            return self.client.get(path, asked)
        except HttpError as error:
            if error.status == 404 and as_object(error.reply).get("code") == "unknown_project":
                return None
            raise

    def _unexpected(self, path: str) -> LeaklineError:
        return LeaklineError(f"{self.client.name}: the reply to GET {path} is not Engram's")


class Engram(Engine):
    name = "engram"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if scheme(target):
            return None
        is_folder = Path(target).is_dir()
        file = Path(target, "engram.db") if is_folder else target
        if not is_sqlite(file):
            return None
        if is_folder:
            refuse_settings(target, "Engram's folder", table=settings.table, query=settings.query)
        elif settings.table or settings.query:  # the file is then read as any other database
            return None
        database = Sqlite(file, settings.timeout)
        tables = database.tables()
        if all(columns <= set(tables.get(table, ())) for table, columns in _SIGNATURE.items()):
            return EngramFile(database, tables)
        return None

    def connect(self, target: str, settings: StoreSettings) -> Retrieval | None:
        if not is_http(target):
            return None
        headers = {"authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        server = EngramServer(JsonClient(target, settings.timeout, headers))
        match server.client.sniff("/health"):
            case {"service": "engram"}:
                return Retrieval(
                    name=self.name,
                    search=server.search,
                    listing=server.listing,
                    cap=_SEARCH_CAP,
                    searchable=lambda row: not row.id.startswith(_SUMMARY),
                )
        return None


def _text(record: Mapping[str, Any]) -> str | None:
    """A record's text. It includes the title, since Engram searches and serves that too."""
    parts = (as_text(record.get(key)) for key in ("title", "content", "summary"))
    return "\n".join(filter(None, parts)) or None


def _ended(session: Mapping[str, Any]) -> object:
    return session.get("ended_at") or session.get("started_at")


ENGINE = Engram()
