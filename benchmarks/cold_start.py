"""Wall time and peak memory of `edgecount count` on one photo, in a new process each time.

python -m benchmarks.cold_start PHOTO
"""

import resource
import statistics
import subprocess
import sys
import time


def main() -> None:
    command, seconds = [sys.executable, "-m", "edgecount", "count", *sys.argv[1:]], []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s,"
        f" {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
