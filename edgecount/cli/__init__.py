"""The `edgecount` command. Each module parses one command's flags, calls `api`, and prints."""
