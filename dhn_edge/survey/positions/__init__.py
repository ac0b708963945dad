"""Where the camera was: GPS fixes from logs and from the recordings themselves."""
