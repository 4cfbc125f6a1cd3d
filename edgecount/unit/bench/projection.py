"""What a frame might take on each Jetson. A projection: nothing here was measured on one.

The network's time is a straight line through the published TensorRT times of the five YOLO11 sizes
(Ultralytics' Jetson guide), whose worst error is 14%. Depthwise convolutions do less for each
GFLOP than YOLO's, so the high end doubles the slope. The rest of the frame is this machine's own
time, for a CPU taken as two to three times slower.
"""

# Milliseconds, and milliseconds a GFLOP.
_LINES = {
    "Orin Nano Super": {"fp16": (3.74, 0.149), "int8": (3.41, 0.086)},
    "Orin NX 16 GB": {"fp16": (3.71, 0.165), "int8": (3.50, 0.095)},
    "AGX Orin": {"fp16": (2.42, 0.058), "int8": (2.13, 0.039)},
    "Thor": {"fp16": (1.13, 0.021), "int8": (1.21, 0.018)},
}
_FIT_ERROR = 0.14
_CPU_SLOWER = (2, 3)

METHOD = (
    "The network: a line through YOLO11's published times, less 14%, to that with its slope"
    " doubled, plus 14%. The rest: 2 to 3 times this machine's. Video decoding is left out."
)


def project_ms(
    gflops: float, host_ms: float, runs: int = 1
) -> dict[str, dict[str, tuple[float, float]]]:
    """Gives the low and the high end of a frame's time, by module and precision.

    The frame has `runs` runs of the network, and `host_ms` of other work on this machine.
    """

    def ends(fixed: float, slope: float) -> tuple[float, float]:
        low = runs * (fixed + slope * gflops) * (1 - _FIT_ERROR) + _CPU_SLOWER[0] * host_ms
        high = runs * (fixed + 2 * slope * gflops) * (1 + _FIT_ERROR) + _CPU_SLOWER[1] * host_ms
        return round(low, 1), round(high, 1)

    return {
        module: {precision: ends(*line) for precision, line in lines.items()}
        for module, lines in _LINES.items()
    }
