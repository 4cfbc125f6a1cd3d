"""Calibrating a graph on real frames, and quantising it to 8 bits."""
