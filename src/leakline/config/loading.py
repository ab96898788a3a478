"""Settings come from flags or keywords, then `LEAKLINE_*`, then leakline.toml."""

import difflib
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from leakline.config import schema, switch
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError

DEFAULT_FILE = "leakline.toml"
MAX_FILE_BYTES = 16 << 20

_PATHS = ("rules", "state.dir")
"""Settings that name files. In a settings file they are relative to that file."""
_CONFIG_VARIABLE = "LEAKLINE_CONFIG"
_OTHER_VARIABLES = (_CONFIG_VARIABLE, *switch.VARIABLES)
# Kubernetes sets variables like these in every pod beside a Service whose name starts "leakline".
_SERVICE_LINK = re.compile(r"\w*_SERVICE_(HOST|PORT\w*)=|\w*_PORT_\d+_\w+=|\w*_PORT=(tcp|udp)://")


def load_settings(config: str | None = None, overrides: Mapping[str, object] = {}) -> Settings:
    """`overrides` holds settings by dotted name, or whole tables. None means "not given"."""
    path = settings_file(config)
    values = _from_file(path) if path else {}
    values |= _from_environment()
    values |= _from_table(overrides, lambda _: "")
    if reader_keys := values.get("identity.reader_keys"):  # stores see only their own table
        values["store.columns"] = {"readers": ",".join(reader_keys)} | values.get(
            "store.columns", {}
        )

    tree: dict[str, Any] = {}
    for name, value in values.items():
        *tables, key = name.split(".")
        branch = tree
        for table in tables:
            branch = branch.setdefault(table, {})
        branch[key] = value
    try:
        return msgspec.convert(tree, Settings)
    except msgspec.ValidationError as error:  # raised by a table that checks its values together
        raise LeaklineError(f"settings: {error}") from None


def settings_file(config: str | None = None) -> Path | None:
    """The file that settings are read from, if there is one."""
    if named := config or os.environ.get(_CONFIG_VARIABLE):
        return Path(named)
    return Path(DEFAULT_FILE) if Path(DEFAULT_FILE).exists() else None


def is_query(text: str) -> bool:
    """Whether a setting that takes a file or a query was given a query."""
    return bool(re.match(r"\s*(select|with)\s", text, re.IGNORECASE))


def _from_file(path: Path) -> dict[str, Any]:
    text = _read(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise LeaklineError(f"{path}: not valid TOML: {error}{_look_alike(text, error)}") from None
    except (RecursionError, ValueError):
        raise LeaklineError(f"{path}: a value is too deeply nested or too long") from None

    values = _from_table(table, lambda name: f"{path}{_line_of(name, text)}: ")
    for name in values.keys() & _PATHS:
        value = values[name]
        many = isinstance(value, tuple)
        values[name] = tuple(_beside(path, v) for v in value) if many else _beside(path, value)
    for name, value in values.items():
        if name.startswith("identity.sources.") and not (is_query(value) or "://" in value):
            values[name] = _beside(path, value)
    # A model is a hub name unless there is such a folder.
    if (model := values.get("semantic_model")) and Path(folder := _beside(path, model)).is_dir():
        values["semantic_model"] = folder
    return values


def _look_alike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Text pasted from a page brings spaces and quotes that look right and are not."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if character.isascii() or character.isalnum():
        return ""
    return f"; retype the {unicodedata.name(character, 'character').lower()} there"


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise LeaklineError(f"{path}: a settings file may hold {MAX_FILE_BYTES >> 20} MiB")
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise LeaklineError(f"{path}: cannot read the settings: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LeaklineError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from None


def _beside(file: Path, named: str) -> str:
    return str(file.parent / os.path.expanduser(named))  # noqa: PTH111 - Path raises on "~nobody"


def _line_of(name: str, text: str) -> str:
    """Where a key is written, as ":LINE". tomllib keeps no positions."""
    found = None
    for key in name.split("."):
        written = re.compile(
            rf"(?:^|[\[{{,.])[ \t\"']*({re.escape(key)})[ \t\"']*[=.\]]", re.MULTILINE
        )
        found = written.search(text, found.end(1) if found else 0)
        if not found:
            return ""
    return f":{text.count(chr(10), 0, found.end()) + 1}" if found else ""


def _from_table(table: Mapping[str, object], place: Callable[[str], str]) -> dict[str, Any]:
    values = {}
    for written, value in _flattened(table):
        name = _normal(written)
        if name in schema.TABLES:
            raise LeaklineError(f"{place(written)}{name} must be a table of settings")
        if name not in schema.TYPES:
            raise LeaklineError(
                f"{place(written)}unknown setting '{written}'; did you mean '{_nearest(name)}'?"
            )
        try:
            values[name] = schema.checked(name, value)
        except ValueError as error:
            raise LeaklineError(f"{place(written)}{name} {error}") from None
    return values


def _flattened(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping) and _normal(name) in schema.TABLES:
            yield from _flattened(value, f"{name}.")
        elif value is not None:
            yield name, value


def _normal(name: str) -> str:
    return name.lower().replace("-", "_")


def _nearest(name: str) -> str:
    """The closest setting or table. The right key under the wrong table counts as close."""

    def likeness(known: str) -> tuple[float, float]:
        whole = difflib.SequenceMatcher(None, name, known).ratio()
        key = difflib.SequenceMatcher(None, name.rpartition(".")[2], known.rpartition(".")[2])
        return max(whole, key.ratio()), whole

    return max([*schema.TYPES, *sorted(schema.TABLES)], key=likeness)


def _from_environment() -> dict[str, Any]:
    names = {schema.variable(name): name for name in schema.TYPES}
    values = {}
    for variable, text in os.environ.items():
        if not _holds_setting(variable, text):
            continue
        if variable not in names:
            [nearest] = difflib.get_close_matches(variable, [*names, *_OTHER_VARIABLES], 1, 0)
            raise LeaklineError(f"unknown variable {variable}; did you mean {nearest}?")
        name = names[variable]
        try:
            values[name] = schema.checked(name, _parsed(text.strip(), schema.shape(name)))
        except ValueError as error:
            raise LeaklineError(f"{variable} {error}") from None
    return values


def _holds_setting(variable: str, text: str) -> bool:
    return (
        variable.startswith("LEAKLINE_")
        and not variable.startswith("LEAKLINE_TEST_")
        and variable not in _OTHER_VARIABLES
        and bool(text.strip())
        and not _SERVICE_LINK.match(f"{variable}={text}")
    )


def _parsed(text: str, kind: inspect.Type) -> object:
    """A list is written with commas or as JSON, and a table as JSON."""
    if isinstance(kind, inspect.VarTupleType) and not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    if not isinstance(kind, inspect.VarTupleType | inspect.DictType):
        return text
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError('must be JSON, as in ["a", "b"] or {"name": "value"}') from None
