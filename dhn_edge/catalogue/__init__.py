"""What each sign means."""
