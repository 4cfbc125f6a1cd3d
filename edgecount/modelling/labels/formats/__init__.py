"""One reader for each labelling tool's files."""
