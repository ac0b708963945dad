"""From recordings to a map of signs: each is read by itself, and then the sightings of all are merged."""
