#!/usr/bin/env bash
# Builds YOLO26n as ONNX files for the speed benchmark. Ultralytics is AGPL, so it gets an environment of its own.
#   bash benchmarks/speed/build_yolo.sh FOLDER
set -euo pipefail
script=$(realpath "$(dirname "$0")/build_yolo.py")
mkdir -p "$1" && cd "$1"
export YOLO_OFFLINE=1 YOLO_AUTOINSTALL=false YOLO_CONFIG_DIR=$PWD ORT_DISABLE_TELEMETRY=1
"${PYTHON:-python3}" -m venv env
env/bin/pip install -q torch==2.13.0 ultralytics onnx onnxruntime onnxslim openvino nncf
env/bin/pip uninstall -q -y openvino-telemetry
env/bin/python "$script"
