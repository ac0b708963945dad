"""Pictures, crops and boxes."""
