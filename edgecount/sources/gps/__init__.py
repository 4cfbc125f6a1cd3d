"""Positions, from a live receiver or from a log."""
