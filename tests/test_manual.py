"""The manual is true: its commands run, its examples load and its links lead somewhere.

- An `sh` block is run, a command a line and in page order, beside a scratch copy of examples/.
  `leakline` must exit 0 or 1 and anything else 0, unless a comment says `# exits N`.
- A `text` block right after it must have been printed, line by line. `…` stands for anything.
- A `console` block is not run. Its `leakline` commands and flags must exist.
- A `python` block is run if it starts with an import and needs no Spark. Any other is compiled.
- A `toml` block is loaded as settings, unless it is part of a pyproject.toml.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import leakline as package
from leakline.config.loading import load_settings
from leakline.config.settings import Settings
from leakline.model.findings import SIGNALS
from leakline.sources.traces.dialects import ID_KINDS, Dialects
from tests.cli.commands import commands, flags
from tests.cli.running import leakline, report_of
from tests.manual.pages import PAGES, ROOT, anchors, blocks, links

_NEEDS_A_SHELL = re.compile(r"[|&;<>$`*~]")


@pytest.fixture
def checkout(scratch, monkeypatch):
    """As much of a checkout as the pages use, with this environment's programs on the PATH."""
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.syspath_prepend(scratch)


def run(command, monkeypatch):
    """The exit code and the output. A plain `leakline` command is spared a process of its own."""
    program, *arguments = shlex.split(command, comments=True)
    if program == "export":
        for assignment in arguments:
            monkeypatch.setenv(*assignment.split("=", 1))
        return 0, ""
    if program == "leakline" and not _NEEDS_A_SHELL.search(command):
        result = leakline(*arguments)
        return result.exit_code, result.output
    shell = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(shell, capture_output=True, text=True, check=False, timeout=120)
    return done.returncode, done.stdout + done.stderr


def allowed_codes(command):
    if stated := re.search(r"# exits (\d+)", command):
        return {int(stated[1])}
    return {0, 1} if "leakline" in shlex.split(command, comments=True) else {0}


def unprinted(shown, printed):
    printed = " ".join(printed.split())
    return [
        line
        for line in shown.splitlines()
        if not re.search(".*".join(map(re.escape, " ".join(line.split()).split("…"))), printed)
    ]


def with_needs(page):
    semantic = any("--semantic" in block.text for block in blocks("sh", [page]))
    return pytest.param(page, marks=[pytest.mark.model] if semantic else [])


@pytest.mark.parametrize("page", [with_needs(page) for page in PAGES if blocks("sh", [page])])
def test_the_commands_run(page, checkout, monkeypatch):
    for block in blocks("sh", [page]):
        printed = ""
        for command in block.commands():
            code, output = run(command, monkeypatch)
            assert code in allowed_codes(command), f"{block}: {command}\n{output}"
            assert "Traceback" not in output, f"{block}: {command}\n{output}"
            printed += output
        assert unprinted(block.output or "", printed) == [], f"{block} printed:\n{printed}"


def unknown_words(line):
    """What a line of shell gives `leakline` that it does not know."""
    known, unknown = commands(), []
    for call in re.findall(
        r"(?:^|[|&;] *|^(?:\w+=\S+ )+)(?:\S*/)?leakline ((?:\"[^\"]*\"|[^|&;])*)", line
    ):
        name, words = "leakline", shlex.split(call, comments=True)
        for word in takewhile(lambda word: not word.startswith("-"), words):
            if f"{name} {word}" in known:
                name += f" {word}"
            elif hasattr(known[name], "commands"):
                return [word]
        given = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        unknown += sorted(given - {"-h", "--help", *flags(known[name])})
    return unknown


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("leakline rules test ours", []),
        ("leakline rules tset", ["tset"]),
        ("cat x | leakline scan - --probe=a:b", ["--probe"]),
        ("A=1 .venv/bin/leakline scna", ["scna"]),
        ("docker build -t leakline .", []),
    ],
)
def test_a_wrong_command_or_flag_is_noticed(line, unknown):
    assert unknown_words(line) == unknown


@pytest.mark.parametrize("page", PAGES)
def test_commands_that_are_not_run_exist(page):
    lines = [line for block in blocks("console", [page]) for line in block.commands()]
    lines += re.findall(r"`(leakline [a-z][^`\n]*)`", (ROOT / page).read_text("utf-8"))
    assert {line: words for line in lines if (words := unknown_words(line))} == {}


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs_or_at_least_compiles(block, checkout):
    code = compile(block.text, str(block), "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    called = set(re.findall(r"(?<![\w.])leakline\.(\w+)\(", block.text))
    assert called <= set(package.__all__)
    if block.text.startswith(("import ", "from ")) and "pyspark" not in block.text:
        exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_settings_load(block, tmp_path):
    if tomllib.loads(block.text).keys().isdisjoint({"project", "tool"}):
        (path := tmp_path / "leakline.toml").write_text(block.text, "utf-8")
        assert load_settings(str(path)) != Settings()


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    def resolves(link):
        target = (ROOT / page).parent / unquote(link.path) if link.path else ROOT / page
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    relative = [link for link in map(urlsplit, links(ROOT / page)) if not link.scheme]
    assert [link.geturl() for link in relative if not resolves(link)] == []


@pytest.mark.parametrize("signal", [signal for signal in SIGNALS if signal != "semantic"])
def test_a_signals_section_shows_that_signal(signal, checkout):
    page = (ROOT / "docs/reference/signals.md").read_text("utf-8")
    section = page.split(f"## `{signal}`\n")[1].split("\n## ")[0]
    [command] = re.findall(r"```sh\nleakline (.*)\n```", section)
    [finding] = report_of(*shlex.split(command))["findings"]
    assert finding["signals"][0] == signal


def test_the_rule_on_its_page_is_the_example_file():
    [block] = blocks("yaml", ["docs/reference/rules.md"])
    assert block.text == (ROOT / "examples/rules/refund.yaml").read_text("utf-8")


def test_every_attribute_that_holds_an_id_is_listed():
    page, dialects = (ROOT / "docs/reference/traces.md").read_text("utf-8"), Dialects(Settings())
    containers = dialects.names("metadata")
    inside = tuple(f"{container}." for container in containers)
    names = {*containers, *dialects.owner_keys} | {
        name.rpartition(".")[2] if name.startswith(inside) else name
        for kind in ID_KINDS
        for name in dialects.names(kind)
    }
    assert {name for name in names if f"`{name}`" not in page} == set()
