"""Timing whole frames, with the power and heat that go with them."""
