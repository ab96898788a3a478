"""Records the stacks again, at their newest releases: `make recordings [STACKS="weave opik"]`.

Each stack gets an environment of its own under .cache/recordings. Vercel's needs Node.js 22.
"""

import gzip
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import distributions
from pathlib import Path

from tests.recordings.service import serving

HERE = Path(__file__).parent
STACKS = tomllib.loads((HERE / "stacks.toml").read_text("utf-8"))
VERSIONS = HERE / "data/versions.json"
_CACHE = HERE.parents[1] / ".cache/recordings"
_UV = Path(sys.executable).with_name("uv")


def renew(name):
    stack, home = STACKS[name], _CACHE / name
    (script,) = (HERE / "stacks").glob(f"with_{name}.*")
    install = _install_node if script.suffix == ".mjs" else _install_python
    program, versions = install(home, stack["packages"], stack["also"])
    for run in ("clean", "leaking"):
        export = _record([program, script.name], home, stack.get("env", {}), run == "leaking")
        if not export:
            sys.exit(f"{name} sent nothing")
        (HERE / f"data/{name}.{run}.gz").write_bytes(gzip.compress(export.encode(), mtime=0))
    known = json.loads(VERSIONS.read_bytes()) if VERSIONS.exists() else {}
    VERSIONS.write_text(json.dumps(known | {name: versions}, indent=2, sort_keys=True) + "\n")
    print(name, versions)


def _install_python(home, packages, also):
    python = home / "bin/python"
    _run(_UV, "venv", "-q", "--no-project", "--allow-existing", "--python", sys.executable, home)
    _run(_UV, "pip", "install", "-q", "--upgrade", "--python", python, *packages, *also)
    path = [str(folder) for folder in home.glob("lib/*/site-packages")]
    return python, {name: next(distributions(name=name, path=path)).version for name in packages}


def _install_node(home, packages, also):
    shutil.rmtree(home, ignore_errors=True)  # or its lock file would keep the old releases
    _run("npm", "install", "--loglevel=error", "--no-audit", "--prefix", home, *packages, *also)
    manifests = {name: home / "node_modules" / name / "package.json" for name in packages}
    return "node", {name: json.loads(p.read_bytes())["version"] for name, p in manifests.items()}


def _record(command, home, settings, leaking):
    """Runs a script with none of this shell's keys, and the stand-in as its only way out."""
    with serving() as service, tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE / "stacks", folder, dirs_exist_ok=True)
        Path(folder, "node_modules").symlink_to(home / "node_modules")
        url = service.url
        env = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "USER": "developer",
            "LEAKING": str(int(leaking)),
            "SERVICE_URL": url,
            "HTTPS_PROXY": url,  # which refuses to tunnel
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_SERVICE_NAME": "shop",
        } | {name: value.format(url=url) for name, value in settings.items()}
        _run(*command, cwd=folder, env=env, stdout=subprocess.DEVNULL, timeout=300)
        export = service.export().replace(folder, "/app").replace(str(home), "/venv")
        return export.replace(f'"{socket.gethostname()}"', '"host"')


def _run(*command, **options):
    subprocess.run(command, check=True, **options)


if __name__ == "__main__":
    for name in sys.argv[1:] or STACKS:
        renew(name)
