import itertools

import pytest

from edgecount import Counter
from edgecount.bench import latency


def test_the_report_names_what_really_ran(run, toy):
    run("export", toy, "--fp16", "--out", "out")
    result = run("bench", "out", "--frames", 5, "--json").record
    assert (result["backend"], result["precision"]) == ("onnxruntime", "fp32")
    assert (result["input"], result["frame"], result["frames"]) == ([256, 192], [1920, 1080], 5)
    assert list(result["stages_ms"]) == ["resize", "copy", "inference", "decode"]
    assert "14.2 ms budget" in run("bench", "out", "--frames", 3).out


def test_warm_up_is_left_out_and_the_budget_goes_by_p99(toy, monkeypatch):
    seconds = itertools.chain([9.0] * 2, [0.010] * 97, [0.020] * 3, itertools.repeat(0.0))
    monkeypatch.setattr(latency, "_timed", lambda job: next(seconds))
    with Counter.load(toy) as counter:
        result = latency.measure(counter, list, warmup=2, frames=100, seconds=1e6)
    assert result.latency_ms == {"p50": 10, "p90": 10, "p99": 20}
    assert result.fps == pytest.approx(1000 / 10.3, abs=0.01)
    assert not result.within_budget
