#!/usr/bin/env bash
# Installs the wheel, and the committed tree through git, into clean venvs outside the checkout, and uses them.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$root/.venv/bin/python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }

check() {
  rm -rf venv runs
  "${PYTHON:-python3}" -m venv venv
  venv/bin/pip install --quiet --no-compile -c "$root/constraints.txt" "bonny-env @ $1"
  venv/bin/python - <<'PYTHON'
from importlib.resources import files
from importlib.util import find_spec

import gymnasium

import bonny_agents
from bonny_agents import *
from bonny_env import *

assert find_spec("torch") is None
assert all(files(name).joinpath("py.typed").is_file() for name in ("bonny_env", "bonny_agents", "bonny_train", "bonny_app"))
assert files("bonny_app").joinpath("web/static/index.html").is_file()
gymnasium.make("bonny_env:Bonny-v0").reset(seed=0)
for players in (2, 3, 4, 5):
    assert bonny_agents.match("champion", "heuristic", Rules(players), games=1000).interval[0] > 1 / players
    assert bonny_agents.match("greedy", "random", Rules(players), games=1, adjust=True).adjusted
assert bonny_agents.benchmark("adaptive", ["strangers", "rules"], games=1).gaps["rules"] is not None
PYTHON
  if venv/bin/bonny train 2>error.log; then exit 1; fi
  grep -qF '[train] extra' error.log
  echo "ok: $1"
}

wheel=file://$(echo "$work"/dist/*.whl)
check "git+file://localhost$root" # older pips want a host in a named requirement
check "$wheel"
venv/bin/pip install --quiet --no-compile -c "$root/constraints.txt" "bonny-env[train] @ $wheel"
venv/bin/bonny train --steps 50000 --final-games 200
