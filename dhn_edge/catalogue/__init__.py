"""What each sign means, and where it is used."""

from dhn_edge.catalogue.table import CATALOGUE, Entry

__all__ = ["CATALOGUE", "Entry"]
