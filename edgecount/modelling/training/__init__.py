"""From labelled photos to a model folder."""

import os

# GNU OpenMP reads this as torch is imported. Its threads spin while they wait for each other, and
# on a busy machine that takes the very time that the one they wait for needs. This is a thirtieth
# of the usual spin; with none at all, an idle machine trains a quarter slower.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
