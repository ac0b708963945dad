#!/usr/bin/env bash
# Installs the package with its `survey` extra into .venv and maps the sample drive. Arguments go to `dhn-edge survey`.
set -euo pipefail
. "$(dirname "$0")/environment.sh"
[ .venv/bin/dhn-edge -nt pyproject.toml ] && [ -x .venv/bin/dask ] || install_project ".[survey]"
dhn-edge survey samples/drive --fov 60 --country DE -o signs.geojson "$@"
