"""Joins the page's scripts into one and its style sheets into one, so that no build is needed."""

import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files

_FOLDER = files("leakline.report.html")
_SHEETS = ("theme", "layout", "controls", "tables", "charts", "incident", "finding", "dialog")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def template() -> str:
    return (_FOLDER / "page.html").read_text(encoding="utf-8")


@cache
def style() -> str:
    return "".join(
        (_FOLDER / "styles" / f"{name}.css").read_text(encoding="utf-8") for name in _SHEETS
    )


@cache
def script() -> str:
    """Every module after those that it imports.

    The modules end up in one scope, so a top-level name must be unique among them.
    """
    modules = {
        file.name: file.read_text(encoding="utf-8")
        for file in sorted((_FOLDER / "scripts").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".js")
    }
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in modules.items()})
    joined = "".join(modules[name] for name in order.static_order())
    return _ascii(_EXPORT.sub("", _IMPORT.sub("", joined)))


def _ascii(source: str) -> str:
    # The policy names the script by the hash of its text, which must survive any output encoding.
    # A regular expression understands this escape only with the `u` flag.
    return re.sub(r"[^\x00-\x7f]", lambda match: f"\\u{{{ord(match[0]):x}}}", source)
