"""Making and judging models: labels, networks, training and evaluation."""
