import itertools
import json
import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from edgecount import Counter
from edgecount.common import machine
from edgecount.runtime.device import jetson, power
from edgecount.runtime.device.tegrastats import Stats, parse_line
from edgecount.synthetic.orchard import draw_scene
from edgecount.unit.bench import job, latency
from edgecount.unit.bench.driving import Optics, driving_limits
from edgecount.unit.bench.projection import project_ms
from edgecount.unit.bench.telemetry import SensorSample

QUICK = "--frames", 3, "--warmup", 1
START = "RAM 7124/7620MB (lfb 1x1MB) SWAP 0/3810MB (cached 0MB) CPU [11%@729,off] EMC_FREQ 0%@2133"
LINES = {
    "GR3D_FREQ 0%@305 CV0@-256C CPU@44.093C VDD_IN 4915mW/4915mW VDD_SOC 1400mW/1400mW": Stats(
        4.915, 305, 44.093
    ),
    "GR3D_FREQ 99% gpu@55.093C VDD_IN 18426mW/7206mW": Stats(18.426, None, 55.093),
    "GR3D_FREQ 0%@[1007] cpu@50C gpu@55.093C": Stats(None, 1007, 55.093),
    "GR3D_FREQ 12%@[1300,1300] cpu@52.968C/60.1C VDD_GPU_SOC 5139mW/5139mW/5139mW"
    " VDD_CPU_CV 1000mW/900mW/1100mW VIN_SYS_5V0 4000mW/4000mW/4000mW": Stats(10.139, 1300, 52.968),
    "GR3D_FREQ @[1000,1000,1000] VDD_GPU 3000mW/3000mW VIN 21000mW/20000mW": Stats(21, 1000),
    "": Stats(),
}


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("date", ["", "01-08-2025 10:11:12 "])
def test_tegrastats_lines(line, date):
    assert parse_line(f"{date}{START} {line}\n") == LINES[line]


@pytest.fixture
def nano(on_jetson, tmp_path, monkeypatch):
    """An Orin Nano Super in its 15 W mode, whose board calls itself something else."""
    modes = enumerate(["15W", "25W", "MAXN_SUPER"])
    files = {
        "proc/device-tree/compatible": "nvidia,p3768-0000+p3767-0005-super\0nvidia,tegra234\0",
        "etc/nvpmodel.conf": "".join(f"< POWER_MODEL ID={n} NAME={name} >\n" for n, name in modes),
        "sys/class/thermal/thermal_zone0/type": "gpu-thermal",
        "sys/class/thermal/thermal_zone0/temp": "55093\n",
        "sys/class/thermal/thermal_zone1/type": "CV0-therm",
        "sys/class/thermal/thermal_zone1/temp": "-256000",
        "sys/class/thermal/thermal_zone2/temp/unreadable": "",
        "sys/class/thermal/cooling_device0/type": "pwm-fan",
        "sys/class/thermal/cooling_device0/cur_state": "2",
        "sys/class/thermal/cooling_device1/type": "devfreq-17000000.gpu",
        "sys/class/thermal/cooling_device1/cur_state": "0",
        "sys/class/devfreq/17000000.gpu/cur_freq": "306000000",
        "sys/class/devfreq/17000000.gpu/max_freq": "612000000",
        "bin/nvpmodel": "#!/bin/sh\nprintf 'NV Power Mode: 15W\\n0\\n'",
        "bin/tegrastats": "#!/bin/sh\necho 'GR3D_FREQ 9% VDD_IN 8000mW/7206mW'; exec sleep 60",
    }
    root = tmp_path / "root"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return root


def test_a_jetson_is_recorded_and_told_what_holds_it_back(run, toy, nano):
    bench = "bench", toy, "--backend", "onnxruntime", "--warmup", 1, "--soak", "1s"
    result = run(*bench, "--json").record
    unit = result["jetson"]
    assert (unit["module"], unit["jetpack"], unit["power_mode"]) == ("Orin Nano 8 GB", "6.2", "15W")
    assert (unit["temperatures_c"], unit["watts"]) == ({"gpu": 55.093}, 8)
    assert unit["joules_per_frame"] == pytest.approx(8 / result["fps"], abs=1e-4)
    mode, clock = unit["held_back_by"]
    assert (mode[-13:], "306 of 612 MHz" in clock) == ("nvpmodel -m 2", True)
    assert result["projection_ms"] is None
    (nano / "sys/class/thermal/cooling_device1/cur_state").write_text("3")
    assert "Heat slowed" in run(*bench).out
    assert Image.open("soak.png").size == Image.open("soak-2.png").size


def test_the_fastest_mode_needs_no_advice_and_an_unknown_release_works(nano):
    (nano / "bin/nvpmodel").write_text("#!/bin/sh\nprintf 'NV Power Mode: MAXN_SUPER\\n2\\n'")
    (nano / "etc/nv_tegra_release").write_text("# R41 (release), REVISION: 1.0, GCID: 1")
    assert (power.power_mode().name, power.power_mode().advice) == ("MAXN_SUPER", None)
    assert (machine.is_jetson(), jetson.installed_jetpack()) == (True, None)


def test_the_report_names_what_really_ran(run, toy):
    run("export", toy, "--fp16", "--out", "out")
    result = run("bench", "out", "--frames", 5, "--json").record
    assert (result["backend"], result["precision"]) == ("onnxruntime", "fp32")
    assert (result["input"], result["frame"], result["frames"]) == ([256, 192], [1920, 1080], 5)
    assert list(result["stages_ms"]) == ["resize", "copy", "inference", "decode"]
    text = run("bench", "out", *QUICK).out
    assert ("A projection" in text, "km/h" in text.split("\n\n")[-1]) == (True, True)


def test_a_scan_is_timed_with_its_video_and_matching(run, toy):
    stages = run("bench", toy, "--scan", "--frames", 50, "--json").record["stages_ms"]
    assert list(stages) == ["video", "resize", "copy", "inference", "decode", "matching"]
    assert min(stages["video"], stages["matching"]) > 0


def test_warm_up_is_left_out_and_the_budget_goes_by_p99(run, toy, monkeypatch):
    def bench(*flags):
        seconds = itertools.chain([2.0] * 2, [0.010] * 97, [0.020] * 3, itertools.repeat(0.0))
        clock = SimpleNamespace(now_s=0.0, perf_counter=lambda: clock.now_s)
        monkeypatch.setattr(latency, "time", clock)
        monkeypatch.setattr(
            Counter, "infer", lambda *_: vars(clock).update(now_s=clock.now_s + next(seconds))
        )
        return run("bench", toy, "--warmup", 2, "--frames", 100, "--json", *flags)

    result = bench().record
    assert (result["latency_ms"], result["within_budget"]) == (
        {"p50": 10, "p90": 10, "p99": 20},
        False,
    )
    assert result["fps"] == pytest.approx(1000 / 10.3, abs=0.01)
    assert [bench("--budget-ms", ms).status for ms in (19, 20)] == [1, 0]


def test_a_unit_that_slows_in_the_sun_is_judged_by_its_worst_window(run, toy, monkeypatch):
    ms = np.r_[[10.0] * 20000, [40.0] * 150]
    timings = latency.Timings(time.perf_counter() + ms.cumsum() / 1000, ms, {"copy": ms * 0})
    monkeypatch.setattr(job, "measure", lambda *arguments: timings)
    ran = run("bench", toy, "--soak", "20 min", "--budget-ms", 14.2, "--json")
    (result,) = ran.records
    assert (ran.status, result["latency_ms"]["p99"]) == (1, 10)
    assert result["sustained_fps"] < 60 < result["fps"]
    hot = SensorSample(timings.ended_s[-9], 9.0, 99.5, 300.0, None, True, 0)
    assert [w.throttled for w in job.soak_windows(timings, [hot])] == [False] * 19 + [True]


@pytest.mark.parametrize("time", ["20", "20ms", "0s", "9h", "soon"])
def test_an_unclear_or_endless_soak_is_refused(run, time):
    assert run("bench", "--soak", time).status == 2


def test_precisions_are_compared_with_their_drift_and_change_nothing_in_use(run, trt):
    run("export", "matcher", "--fp16")
    ran = run("bench", "matcher", "--compare", "--seconds", 0.01, "--json")
    assert [(r["backend"], r["precision"]) for r in ran.records] == [
        ("tensorrt", precision) for precision in ("fp32", "fp16", "int8")
    ]
    fp32, fp16, int8 = (r["count_drift"]["map_drift_percent"] for r in ran.records)
    assert fp32 < fp16 < int8
    assert run("bench", "matcher", "--seconds", 0.01, "--json").record["precision"] == "fp16"


def test_saved_results_are_compared(run, toy, tmp_path):
    run("bench", toy, *QUICK, "--save", "north.json")
    other = json.loads((tmp_path / "north.json").read_text())
    other |= {"sustained_fps": other["sustained_fps"] / 2, "model_sha256": "other"}
    (tmp_path / "south.json").write_text(json.dumps(other, indent=2), "utf-8-sig")
    text = run("bench", "--against", "north.json", "--against", "south.json").out
    assert all(part in text for part in ("0.50x", "south", "different models"))
    assert "this run" in run("bench", toy, *QUICK, "--against", "north.json").out
    assert "is not a result" in run("bench", "--against", toy / "card.json").err


def test_driving_speed_is_a_sixth_of_the_view_a_frame_up_to_the_cameras_rate():
    square = Optics(fov_degrees=90, distance_m=1.5, camera_fps=30)
    assert driving_limits(10.01, square)["km_per_hour"] == 18
    assert driving_limits(200, square)["fps"] == 30


def test_the_projection_spans_a_published_time():
    low, high = project_ms(6.5, 0)["Orin Nano Super"]["fp16"]
    assert low < 4.53 < high < 2 * low  # YOLO11n's


@pytest.mark.parametrize("model", ["apple", "apple-boxes"])
def test_tuning_for_the_cpu_changes_no_result(model):
    bgr = draw_scene(3).bgr
    with Counter.load(model) as tuned, Counter.load(model, brief=True) as plain:
        first, second = tuned(bgr), plain(bgr)
    np.testing.assert_allclose(first.points_xy, second.points_xy, atol=0.01)
    np.testing.assert_allclose(first.scores, second.scores, atol=1e-4)
