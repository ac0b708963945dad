"""A health check, which fails unless the run is alive and its sources see: python watch_log.py events.jsonl"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

STALE_AFTER = timedelta(seconds=10)
TAIL = 100_000  # bytes

log = Path(sys.argv[1])
with log.open("rb") as file:
    file.seek(max(0, log.stat().st_size - TAIL))
    statuses = [line for line in file if line.startswith(b'{"type": "status"') and line.endswith(b"}\n")]
if not statuses:
    sys.exit("there is no recent status")
status = json.loads(statuses[-1])
if datetime.now(UTC) - datetime.fromisoformat(status["utc"]) > STALE_AFTER:
    sys.exit(f"the last status is from {status['utc']}")
for name, source in status["sources"].items():
    if source["health"] != "ok":
        sys.exit(f"{name} is {source['health']}")
print(f"running at {status['fps']} frames a second")
