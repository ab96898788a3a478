# Sourced by each service script, which defines `start` and `ready`, then calls `main "$@"`.
#
#   eval "$(.ci/services/NAME)"    install and start it, unless it runs already
#   .ci/services/NAME stop         stop it and delete its data
set -euo pipefail

services=$(cd "$(dirname "$0")" && pwd)
root=${services%/.ci/services}
name=$(basename "$0")
home=$root/.cache/services/$name
# A link to the running server's folder, which holds its data, log, pid and export lines.
run=$home/run
source "$services/system.sh"

fail() {
  echo "$name: $*" >&2
  exit 1
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

find_uv() {
  if [[ -x $root/.venv/bin/uv ]]; then echo "$root/.venv/bin/uv"; else command -v uv; fi
}

# conda_install PREFIX PACKAGE...
conda_install() {
  local prefix=$1
  shift
  [[ $(cat "$prefix/.installed" 2>/dev/null) == "$*" ]] && return
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.installed"
}

# Makes $python, with exactly what NAME-requirements.txt pins.
pip_install() {
  local pins=$services/$name-requirements.txt uv
  python=$home/venv/bin/python
  cmp -s "$pins" "$home/venv/.installed" && return
  rm -rf "$home/venv"
  if uv=$(find_uv); then
    "$uv" venv --quiet --no-project --python '>=3.11,<3.14' "$home/venv"
    "$uv" pip install --quiet --python "$python" --no-deps --requirement "$pins"
  else
    python3 -m venv "$home/venv"
    "$python" -m pip install --quiet --no-compile --no-deps --requirement "$pins"
  fi
  cp "$pins" "$home/venv/.installed"
}

# answers PATH: whether the server on $port says 200.
answers() {
  python3 -c "
from http.client import HTTPConnection
server = HTTPConnection('127.0.0.1', $port, timeout=5)
server.request('GET', '$1')
assert server.getresponse().status == 200"
}

launch() {
  nohup "$@" </dev/null >"$run/log" 2>&1 &
  echo $! >"$run/pid"
}

# A pid may have been reused since, so the process must also name this server's folder.
running() {
  [[ -f $run/pid ]] && ps -ww -o args= -p "$(<"$run/pid")" | grep -qF "$(readlink "$run")"
}

wait_until_ready() {
  local deadline=$((SECONDS + 300))
  until ready >/dev/null 2>&1; do
    if ! kill -0 "$(<"$run/pid")" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 30 "$run/log" >&2
      fail "the server did not start"
    fi
    sleep 0.5
  done
}

stop() {
  if running; then
    kill -s "${stop_signal:-TERM}" "$(<"$run/pid")"
    for _ in {1..100}; do running && sleep 0.2 || break; done
    if running; then kill -s KILL "$(<"$run/pid")"; fi
  fi
  if [[ -L $run ]]; then rm -rf "$(readlink "$run")" "$run"; fi
}

main() {
  case ${1:-start} in
    stop) stop ;;
    start)
      if ! running || [[ ! -f $run/exports ]]; then
        stop
        mkdir -p "$home"
        # Outside the clone, which a server that drops root may not be able to enter.
        ln -s "$(mktemp -d -t "leakline-$name.XXXXXX")" "$run"
        start "$(readlink "$run")" >&2
      fi
      cat "$run/exports"
      ;;
    *) fail "usage: $0 [stop]" ;;
  esac
}
