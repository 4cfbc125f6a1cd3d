"""The TensorRT builder and backend, on the strict fakes, whose fixtures also fail on a leak."""

import contextlib
import shutil

import cv2
import numpy as np
import pytest

from edgecount import Counter, EdgecountError
from edgecount.runtime import store
from edgecount.runtime.model import open_model
from edgecount.synthetic.orchard import draw_scene
from tests.toys import dots


@pytest.fixture
def exported(run, trt, toy):
    assert run("export", toy, "--fp16", "--out", "fp16").status == 0
    return "fp16"


def test_the_engine_gives_what_onnx_runtime_gives_frame_after_frame(exported, fake_cuda):
    with Counter.load(exported) as gpu, Counter.load(exported, "onnxruntime", "fp16") as cpu:
        assert (gpu.backend.name, gpu.backend.precision) == ("tensorrt", "fp16")
        fake_cuda.calls.clear()
        pictures = [dots([(30 + 40 * i, 50 + 9 * n) for i in range(n)]) for n in (3, 0, 5)]
        results = [gpu(picture) for picture in pictures]
        assert fake_cuda.calls == ["cudaGraphLaunch", "cudaStreamSynchronize"] * 3
        expected = [cpu(picture) for picture in pictures]
    assert [found.count for found in results] == [3, 0, 5]
    for found, wanted in zip(results, expected, strict=True):  # after the buffers are freed
        assert np.array_equal(found.points_xy, wanted.points_xy)
        assert np.array_equal(found.density.cells, wanted.density.cells)


def test_a_failure_of_any_cuda_call_is_an_error_or_harmless_and_leaks_nothing(exported, fake_cuda):
    def count():
        fake_cuda.calls.clear()
        with Counter.load(exported, "tensorrt") as counter:
            return counter(dots([(50, 50), (99, 99)])).count

    assert count() == 2
    calls, outcomes = list(fake_cuda.calls), set()
    for number, name in enumerate(calls[: calls.index("cudaGraphLaunch") + 2], 1):
        if name == "cudaGraphDestroy":
            continue  # what cannot be freed must leak
        fake_cuda.fails = lambda _, number=number: len(fake_cuda.calls) == number
        outcome = "error"
        with contextlib.suppress(EdgecountError):
            outcome = count()
        outcomes.add(outcome)
        assert not fake_cuda.leaks(), name
    assert outcomes == {"error", 2}


@pytest.mark.parametrize("step", ["parse", "build", "load", "context", "address", "execute"])
def test_a_tensorrt_failure_fails_the_export_and_keeps_the_last_one(run, trt, exported, toy, step):
    before = open_model(exported).card
    trt.fake.fails.add(step)
    ran = run("export", toy, "--fp32", "--out", exported)
    assert (ran.status, ran.out) == (1, "")
    assert "error: TensorRT" in ran.err
    assert open_model(exported).card == before


@pytest.mark.parametrize("spoil", [1.01, np.inf])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_engine_that_miscounts_fails_the_export(run, trt, toy, tmp_path, spoil):
    trt.fake.spoil = spoil
    ran = run("export", toy, "--out", "out")
    assert ran.status == 1
    assert "engine:" in ran.err
    assert not list(tmp_path.glob("out/*.engine"))


@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_overflow_in_the_field_is_an_error_and_not_a_count(trt, exported):
    trt.fake.spoil = np.inf
    with Counter.load(exported) as counter, pytest.raises(EdgecountError, match="not finite"):
        counter(dots([(50, 50)]))


@pytest.mark.usefixtures("on_jetson")
def test_bare_commands_on_a_jetson_use_the_engine_of_a_bare_export(run, trt):
    refused = run("bench")
    assert refused.status == 1
    assert "`edgecount export apple --fp16`" in refused.err
    export = run("export", "--fp16", "--json").record
    assert [check["name"] for check in export["gate"]["checks"]][-1] == "engine"
    bench = run("bench", "--frames", 3, "--warmup", 1, "--json").record
    assert (bench["backend"], bench["precision"]) == ("tensorrt", "fp16")
    assert bench["device"] == "NVIDIA Jetson AGX Orin Developer Kit"
    assert bench["versions"].items() >= {"l4t": "36.4.3", "tensorrt": "10.3.0"}.items()
    cv2.imwrite("tree.png", draw_scene().bgr)
    for command in ("count", "scan"):
        assert run(command, "tree.png", "--json").record["count"] > 40


def test_another_user_finds_the_engine_in_the_machines_store(run, trt, toy, monkeypatch, tmp_path):
    monkeypatch.delenv("EDGECOUNT_HOME")
    monkeypatch.setattr(store, "MACHINE_STORE", tmp_path)
    monkeypatch.setattr(store, "user_data_path", lambda _: tmp_path / "engineer")
    assert run("export", toy).status == 0
    monkeypatch.setattr(store, "user_data_path", lambda _: tmp_path / "service")
    with Counter.load(toy) as counter:
        assert counter.backend.name == "tensorrt"


@pytest.mark.usefixtures("on_jetson")
def test_a_jetson_never_drops_to_the_cpu_unasked(run, toy):
    for command in (["count", "--demo", "-m"], ["bench"], ["export"]):
        ran = run(*command, toy)
        assert (ran.status, ran.out) == (1, "")
        assert "--system-site-packages" in ran.err
    assert run("count", "--demo", "-m", toy, "--backend", "onnxruntime").status == 0


@pytest.mark.parametrize("change", ["tensorrt", "gpu"])
def test_a_stale_engine_names_both_builds_and_the_fix_works(run, trt, fake_cuda, exported, change):
    if change == "gpu":
        fake_cuda.gpu_name, both = b"Thor", ["Orin", "Thor"]
    else:
        trt.__version__, both = "10.16.2", ["10.3.0", "10.16.2"]
    ran = run("count", "--demo", "-m", exported)
    assert (ran.status, ran.out) == (1, "")
    assert all(text in ran.err for text in [*both, "`edgecount export fp16 --fp16`"])
    assert run("export", exported, "--fp16").status == 0
    with Counter.load(exported) as counter:
        assert counter.backend.name == "tensorrt"


def test_an_old_jetpack_is_told_what_to_flash(run, trt, toy):
    trt.__version__ = "8.5.2.2"
    assert "Flash JetPack 6.1" in run("export", toy).err


def test_timings_are_reused_and_damaged_ones_replaced(run, trt, exported, toy, tmp_path):
    assert run("export", toy, "--out", exported).status == 0
    (cache,) = tmp_path.glob("fp16/timing-*.cache")
    good = cache.read_bytes()
    cache.write_bytes(b"damaged")
    assert run("export", toy, "--out", exported).status == 0
    assert trt.fake.caches == [b"", good, b"damaged", b""]
    assert cache.read_bytes() == good


def test_a_copied_folder_runs_without_its_source(exported, toy, tmp_path):
    shutil.rmtree(toy)
    shutil.move(exported, "elsewhere")
    with Counter.load("elsewhere") as counter:
        assert counter(dots([(50, 50)])).count == 1


def test_exporting_a_folder_again_replaces_the_engine_that_runs(run, exported):
    assert run("export", exported, "--fp32").status == 0
    with Counter.load(exported) as counter:
        assert (counter.backend.name, counter.backend.precision) == ("tensorrt", "fp32")
