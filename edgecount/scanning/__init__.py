"""Counting a pass along a row, from a file, a live camera or a cluster, into a survey."""
