"""Telling which detection is which fruit: camera motion, depth, association and memory."""
