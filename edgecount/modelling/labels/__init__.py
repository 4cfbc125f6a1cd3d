"""Labelled photos: finding, reading, checking and splitting them."""
