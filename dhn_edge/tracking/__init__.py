"""One source's memory: its tracks, when each is reported, and whether the source can see."""
