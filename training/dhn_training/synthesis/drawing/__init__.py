"""Signs, near misses and roadside clutter, drawn by code and made to look photographed."""
