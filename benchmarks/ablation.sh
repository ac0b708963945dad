#!/usr/bin/env bash
# The same layers and budget on three inputs: raw pixels, operators without confidence, operators with it.
#   bash benchmarks/ablation.sh GTSRB WORK [EPOCHS]
set -euo pipefail
epochs=${3:-2}
mkdir -p "$2"
for seed in 0 1 2; do
    for recipe in edge-rgb edge-unweighted edge; do
        model="$2/${recipe}_${epochs}epochs_seed$seed.ckpt"
        [[ -e $model ]] || dhn-train fit "$1" -o "$model" --recipe "$recipe" --epochs "$epochs" --no-drawn --seed "$seed"
    done
done
python "$(dirname "$0")/confidence.py" accuracy "$1" "$2"/*_"$epochs"epochs_*.ckpt
python "$(dirname "$0")/confidence.py" flagging "$1" "$2"/edge_"$epochs"epochs_*.ckpt
