#!/usr/bin/env bash
# Installs the package into .venv and reads the sample clip. Arguments go to `dhn-edge run`.
set -euo pipefail
. "$(dirname "$0")/environment.sh"
[ .venv/bin/dhn-edge -nt pyproject.toml ] || install_project .
dhn-edge run samples/road.mp4 "$@"
