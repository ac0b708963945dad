#!/usr/bin/env bash
# The same layers and budget on three inputs: raw pixels, operators without confidence, operators with it.
#   bash benchmarks/ablation.sh GTSRB WORK
set -euo pipefail
mkdir -p "$2"
for budget in "--epochs 5 --no-drawn" "--shots 5 --no-drawn"; do
    for recipe in edge-rgb edge-unweighted edge; do
        echo "## $recipe $budget"
        # shellcheck disable=SC2086
        dhn-train fit "$1" -o "$2/$recipe.ckpt" --recipe "$recipe" $budget
        dhn-train evaluate "$2/$recipe.ckpt" "$1" --test
    done
done
