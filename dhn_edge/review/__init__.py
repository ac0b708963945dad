"""Keeping flagged signs for a person to label: the store, what records into it, and its web page."""
