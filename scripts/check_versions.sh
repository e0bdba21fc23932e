#!/usr/bin/env bash
# Tests the two ends of what pyproject.toml allows, in a venv and a compile cache of their own.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NUMBA_CACHE_DIR=$work/cache
.venv/bin/uv venv --quiet --python "${PYTHON:-python3}" "$work/venv"
install() { .venv/bin/uv pip install --quiet --python "$work/venv" "$@"; }
pytest() { "$work/venv/bin/pytest" -n auto --dist worksteal -p no:cacheprovider "$@"; }

case $1 in
  lowest)
    install --resolution lowest-direct -r pyproject.toml --extra sb3 --extra jax --extra openspiel --extra minari --extra web
    .venv/bin/uv pip freeze --quiet --python "$work/venv" >"$work/floors.txt"
    install -c "$work/floors.txt" --no-deps -e .
    install -c "$work/floors.txt" pytest pytest-xdist hypothesis "httpx<0.28"
    "$work/venv/bin/bonny" train --steps 100000 --final-games 2000 --out "$work/run"
    pytest tests/app/test_{cli,server}.py tests/agents/test_dataset.py tests/train/test_{own_learner,selfplay_jax}.py \
      tests/env/test_{situations,gymnasium,sb3,openspiel,jax}.py
    ;;
  newest)
    install -e ".[test]"
    "$work/venv/bin/python" --version
    pytest
    ;;
  *)
    echo "usage: $0 lowest|newest" >&2
    exit 2
    ;;
esac
