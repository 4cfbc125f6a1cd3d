"""A unit's first day, rehearsed on emulated 64-bit ARM. docs/rehearsal.md says how to run it."""
