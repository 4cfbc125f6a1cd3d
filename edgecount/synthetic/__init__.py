"""Simulated orchards, rows and blocks, for the demo, the tests and the benchmarks."""
