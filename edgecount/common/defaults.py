"""Every default, for the commands, the functions of `api`, and the code beneath them."""

from pathlib import Path
from typing import Final

# Models.
COUNT_MODEL: Final = "apple"
SCAN_MODEL: Final = "apple-boxes"
MATCHER: Final = "matcher"
BACKEND: Final = "auto"
PEAK_FINDER: Final = "fast"

# Counting and scanning.
OVERLAY: Final = "points"
TRACKER: Final = "memory"
GIVEN_THRESHOLD: Final = 0.3
"""For detections from elsewhere: the score at which a detection is as likely false as true."""
KEYFRAMES_MB: Final = 2000

# The unit.
CAMERA_WIDTH_PX: Final = 1024
CAMERA_FPS: Final = 30.0
FOV_DEGREES: Final = 70.0
DISTANCE_M: Final = 1.5
SURVEY_FOLDER: Final = Path("surveys")
LISTEN: Final = "127.0.0.1"
PORT: Final = 8080

# Timing.
BUDGET_MS: Final = 14.2
"""From a decoded frame to the updated count: the AgRegNet paper's time, on a desktop GPU."""
BENCH_FRAMES: Final = 200
BENCH_SECONDS: Final = 20.0
BENCH_WARMUP_FRAMES: Final = 20
ACCEPT_SOAK: Final = "2m"

# Export.
EXPORT_PRECISION: Final = "fp16"
JETPACK: Final = "6.1"
"""The oldest release that is supported, so a graph that suits it suits them all."""
CALIBRATION_METHOD: Final = "percentile"
CALIBRATION_PERCENTILE: Final = 99.999
CALIBRATION_FRAMES: Final = 200

# Training.
ARCHITECTURE: Final = "agregnet-edge"
OBJECT_KIND: Final = "fruit"
INPUT_WH: Final = (1024, 768)
INPUT_SIZE: Final = "{}x{}".format(*INPUT_WH)
SEED: Final = 0

# The report.
ROWS: Final = "track"
STRETCH: Final = "10m"
UNITS: Final = "metric"
