"""From labelled photos to a model folder."""

import os

# OpenMP reads this as torch is imported. Its threads otherwise spin while they wait for each other,
# and on a busy machine that takes the very time that the one they wait for needs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
