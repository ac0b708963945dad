"""The paper's own systems: their networks and training, and its tables and figures from our runs."""
