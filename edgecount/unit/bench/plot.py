"""A soak as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from edgecount.common.files import replacing
from edgecount.unit.bench.result import BenchResult

_PANELS = {"hottest_c": "hottest, °C", "gpu_mhz": "GPU, MHz", "watts": "watts"}


def plot_soak(results: list[BenchResult], path: Path) -> None:
    """Plots the soaks' latency over time, with the heat, clock and watts that are known."""
    soaks = [result for result in results if result.soak]
    windows = [window for result in soaks for window in result.soak]
    known = [key for key in _PANELS if any(getattr(window, key) for window in windows)]
    figure = Figure(figsize=(8, 3.2 + 1.5 * len(known)), layout="constrained")
    heights = [2] + [1] * len(known)
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for index, result in enumerate(soaks):
        minutes, colour = [window.minutes for window in result.soak], f"C{index}"
        for rank, style in (("p50", "-"), ("p99", "--")):
            ms = [dict(window.latency_ms)[rank] for window in result.soak]
            axes[0].plot(minutes, ms, style, color=colour, label=f"{result.precision} {rank}")
        for panel, key in zip(axes[1:], known, strict=True):
            panel.plot(minutes, [getattr(window, key) for window in result.soak], color=colour)
            panel.set_ylabel(_PANELS[key])
        label = "throttled by heat"
        for since, window in zip([0, *minutes], result.soak, strict=False):
            if window.throttled:
                axes[0].axvspan(since, window.minutes, color="C3", alpha=0.15, lw=0, label=label)
                label = ""
    axes[0].axhline(soaks[0].budget_ms, color="grey", linewidth=1, label="budget")
    axes[0].set(ylabel="ms a frame", ylim=(0, 1.1 * axes[0].get_ylim()[1]), xlim=(0, None))
    axes[0].set_title(f"{soaks[0].model} on {soaks[0].device}", parse_math=False)
    axes[0].legend(ncols=4, frameon=False, fontsize="small")
    axes[-1].set_xlabel("minutes")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
