"""Times everything that a user can call, beside the peers, and prints Markdown tables.

    python benchmarks/speed GTSRB GTSDB [--yolo FOLDER] [--only calls frames peers host commands sizes]

FOLDER is what build_yolo.sh made. The OpenVINO rows need `pip install --no-deps openvino`, which leaves out its
telemetry.
"""

import argparse
import os
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import calls
import commands
import frames
import host
import inputs
import peers
import sizes

SECTIONS = {section.__name__: section.report for section in (calls, frames, peers, host, commands, sizes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gtsrb", type=Path)
    parser.add_argument("gtsdb", type=Path)
    parser.add_argument("--yolo", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    options = parser.parse_args()
    data = inputs.Inputs(options.gtsrb, options.gtsdb, options.yolo)
    for section in options.only:
        print(f"\n## {section}\n", flush=True)
        SECTIONS[section](data)
