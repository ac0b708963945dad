"""Layers, networks and checkpoints."""
