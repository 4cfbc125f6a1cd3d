"""Every list of choices, and each range that several packages hold a value to."""

from typing import Literal

Precision = Literal["fp32", "fp16", "int8"]
BackendName = Literal["auto", "tensorrt", "onnxruntime"]
PeakFinder = Literal["fast", "skimage"]
Overlay = Literal["points", "density"]
TrackerName = Literal["memory", "pairwise", "best-match"]
CalibrationMethod = Literal["minmax", "percentile", "entropy"]
Architecture = Literal["agregnet-edge", "agregnet", "centernet-edge", "centernet", "matcher"]
RecipeName = Literal["edge", "world", "paper"]
ObjectKind = Literal["fruit", "flower"]
UnitSystemName = Literal["metric", "us"]
ROW_SOURCES = ("track", "marks")
"""What `--rows` takes, besides a file."""

ZOOM_LIMITS = (0.1, 16.0)
