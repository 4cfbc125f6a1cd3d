"""A Jetson in the field: the service, its cab page, and `doctor`, `accept` and `bench`."""
