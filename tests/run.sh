#!/usr/bin/env bash
# Installs what development needs into .venv, and runs the linters and the tests. Arguments go to pytest.
set -euo pipefail
. "$(dirname "$0")/../samples/environment.sh"
install_project ".[dev]"
ruff check
ruff format --check
mypy
lint-imports
OMP_NUM_THREADS=1 pytest -n 2 --dist worksteal "$@"
