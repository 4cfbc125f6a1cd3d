"""Which Jetson this is, and its power, clocks and heat."""
