"""What a driver's display would show: python show_speed_limit.py road.mp4 DE"""

import sys

import dhn_edge

WITHOUT_A_NUMBER = {"unknown": "--", "ended": "end of limit", "uncertain": "?"}

with dhn_edge.Pipeline(country=sys.argv[2]) as pipeline:
    for result in pipeline.run(sys.argv[1]):
        if result.speed_limit_changed:
            limit = result.speed_limit
            print(f"{result.time:.2f} s:", WITHOUT_A_NUMBER.get(limit.state) or f"{limit.value:g} {limit.unit}")
