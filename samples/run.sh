#!/usr/bin/env bash
# Installs the package into .venv and reads the sample clip. Arguments go to `dhn-edge run`.
set -euo pipefail
. "$(dirname "$0")/environment.sh"
[ -x .venv/bin/dhn-edge ] || pip install -q -e . >&2
dhn-edge run samples/road.mp4 "$@"
