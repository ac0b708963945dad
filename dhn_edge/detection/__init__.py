"""From a frame to its signs: the finder proposes boxes, and the detector keeps those that are signs."""
