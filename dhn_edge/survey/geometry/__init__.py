"""From fixes and boxes to places: the route, each sighting on it, and one sign from many sightings."""
