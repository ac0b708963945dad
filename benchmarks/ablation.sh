#!/usr/bin/env bash
# The same layers and budget on three inputs: raw pixels, operators without confidence, operators with it.
#   bash benchmarks/ablation.sh GTSRB WORK
set -euo pipefail
mkdir -p "$2"
for seed in 0 1 2; do
    for budget in epochs shots; do
        for recipe in edge-rgb edge-unweighted edge; do
            model="$2/${recipe}_5${budget}_seed$seed.ckpt"
            [[ -e $model ]] || dhn-train fit "$1" -o "$model" --recipe "$recipe" "--$budget" 5 --no-drawn --seed "$seed"
        done
    done
done
python "$(dirname "$0")/confidence.py" accuracy "$1" "$2"/*.ckpt
python "$(dirname "$0")/confidence.py" flagging "$1" "$2"/edge_5epochs_*.ckpt
