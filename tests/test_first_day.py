"""From a fresh flash to an engine that counts, and on through changes of mode, on the fakes."""

import json
import shutil
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.programs import free_port, listening, running, until
from edgecount import Counter
from edgecount.export import references as references_module
from edgecount.export.job import export_again
from edgecount.export.references import references_of
from edgecount.runtime import store
from edgecount.runtime.model import open_model, shipped_names
from tests.toys import deep_toy, dots, dotted, save_toy


def edgecount(*arguments):
    command = sys.executable, "-m", "edgecount", *map(str, arguments)
    return subprocess.run(command, capture_output=True, text=True)


def names(gate):
    return [check["name"] for check in gate["checks"]]


@pytest.fixture
def photos():
    Path("photos").mkdir()
    for seed in range(14):
        cv2.imwrite(f"photos/{seed}.png", dotted(seed))
    return "photos"


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_model_carries_drawn_scenes_and_counts_them_as_it_says(name):
    from edgecount.export.recheck import recheck

    model = open_model(name)
    references = references_of(model)
    assert (references.kind, references.count > 300) == ("synthetic", True)
    assert len(model.read("references")) < 1_000_000
    assert recheck(model, "onnxruntime", None).passed


@pytest.mark.parametrize("how", ["missing", "aborts"])
def test_a_unit_needs_no_onnx_runtime_for_any_model_or_photos(fake_unit, toy, photos, how):
    fake_unit(onnxruntime=how)
    for given, frames in (([], "synthetic"), (["--images", photos], "photos"), ([], "photos")):
        ran = edgecount("export", toy, "--fp16", "--json", *given)
        assert ran.returncode == 0, ran.stderr
        gate = json.loads(ran.stdout)["gate"]
        assert (names(gate), gate["frames"]) == (["engine"], frames)
    assert gate["checks"][0]["count"] == 6 * 30
    refused = edgecount("count", "--demo", "-m", toy, "--backend", "onnxruntime")
    assert (refused.returncode, "needs ONNX Runtime" in refused.stderr) == (1, True)


def test_an_int8_export_reaches_its_engine_with_no_onnx_runtime(run, request, tmp_path, photos):
    run("export", deep_toy(tmp_path / "deep"), "--int8", "--images", photos, "--out", "out")
    request.getfixturevalue("fake_unit")(onnxruntime="aborts")
    ran = edgecount("export", "out", "--int8", "--json")
    assert '"rung": "int8"' in ran.stdout, ran.stderr
    refused = edgecount("export", "out", "--int8", "--images", photos)
    assert (refused.returncode, "another machine" in refused.stderr) == (1, True)


def test_a_bare_export_succeeds_where_onnx_runtime_cannot_be_imported(monkeypatch, tmp_path):
    for name in ("onnxruntime", "tensorrt_rtx_bindings"):
        Path(f"{name}.py").write_text("raise ImportError('broken')")
    hide = "from edgecount.runtime.backends import trt_library; trt_library._MODULES = ()"
    Path("sitecustomize.py").write_text(hide)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    ran = edgecount("export", "--fp16", "--json")
    assert names(json.loads(ran.stdout)["gate"]) == ["half arithmetic"]
    assert "Only the engine will be checked on whole pictures" in ran.stderr


def test_the_users_photos_travel_with_the_export_and_into_no_other(run, toy, photos):
    run("export", toy, "--images", photos)
    shutil.rmtree(photos)
    assert run("export", toy, "--fp32", "--json").record["gate"]["frames"] == "photos"
    assert run("export", toy, "--out", "out", "--json").record["gate"]["frames"] == "synthetic"


def test_an_edited_threshold_gets_new_readings(run, trt, toy, photos):
    run("export", toy, "--images", photos, "--out", "out")
    card = json.loads(Path("out/card.json").read_text())
    card["readout"]["threshold"] = 50
    Path("out/card.json").write_text(json.dumps(card))
    (check,) = run("export", "out", "--json").record["gate"]["checks"]
    assert (check["source_count"], check["count"]) == (0, 0)


def test_references_of_a_large_noisy_input_keep_to_their_size(run, tmp_path, monkeypatch):
    monkeypatch.setattr(references_module, "MOST_BYTES", 60_000)
    cv2.imwrite("noise.png", np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8))
    model = save_toy(tmp_path / "large", (512, 512)).folder
    run("export", model, "--fp32", "--images", "noise.png", "--out", "out")
    assert len(open_model("out").read("references")) <= 60_000
    assert references_of(open_model("out")).count > 0


@pytest.mark.parametrize(
    ("version", "fails", "rung", "precision", "words"),
    [
        ("10.3.0", [], "fp16", "fp16", "FP16, from the typed graph"),
        ("10.3.0", ["typed fp16"], "fp16_by_flag", "fp16", "with the builder's flag"),
        ("10.3.0", ["typed fp16", "flag's counts"], "fp32", "fp32", "FP32"),
        ("11.2.1", ["typed fp16"], "fp32", "fp32", "FP32"),
    ],
)
def test_the_fp16_ladder(run, trt, toy, version, fails, rung, precision, words):
    trt.fake.become(version)
    trt.fake.fails.update(fails)
    ran = run("export", toy, "--fp16", "--json")
    assert open_model(ran.record["model"]).card.engines[0].rung == ran.record["rung"] == rung
    assert ("FP32 will run" in ran.err) == (precision == "fp32")
    quick = "bench", toy, "--frames", 3, "--warmup", 1
    bench = run(*quick, "--precision", "fp16", "--json").record
    assert (bench["rung"], bench["precision"]) == (rung, precision)
    assert words in run(*quick).out


def test_an_engine_is_kept_for_each_power_mode(run, trt, fake_cuda, toy):
    for fake_cuda.sms in (8, 16, 16):
        folder = Path(run("export", toy, "--json").record["model"])
    assert len(list(folder.glob("*.engine"))) == 2
    for fake_cuda.sms in (8, 16):
        with Counter.load(toy) as counter:
            assert f"{fake_cuda.sms} SMs" in counter.backend.details["gpu"]


def test_new_ranges_leave_no_engine_of_the_old(run, trt, fake_cuda, tmp_path, photos):
    export = "export", deep_toy(tmp_path / "deep"), "--int8", "--images", photos, "--out", "out"
    run(*export)
    fake_cuda.sms = 16
    run(*export, "--method", "minmax", "--frames", 6)
    assert [engine.build.gpu[-7:] for engine in open_model("out").card.engines] == ["16 SMs)"]


def test_a_bare_export_prepares_every_bare_command_with_no_gpu(run):
    ran = run("export", "--int8", "--json")
    cv2.imwrite("tree.png", dots([(50, 50)]))
    for command in (
        ["count", "tree.png"],
        ["scan", "tree.png"],
        ["bench", "--frames", 1, "--warmup", 1],
    ):
        assert run(*command, "--precision", "int8").status == 0
    assert [check["stored"] for check in ran.record["gate"]["checks"]] == [True, False, False]
    assert ("Not measured again: held out" in ran.err, "Passed held out" in ran.err) == (
        True,
        False,
    )


def test_unattended_int8_goes_on_down_the_ladder(run, trt, fake_cuda, tmp_path, photos):
    deep = deep_toy(tmp_path / "deep")
    run("export", deep, "--int8", "--images", photos)
    trt.fake.become("10.16.2")
    trt.fake.fails.add("int8")
    assert run("export", deep, "--int8").status == 1
    export_again(open_model(deep), None, [], unattended=True)
    with Counter.load(deep) as counter:
        assert (counter.backend.rung, counter(dotted(99)).count) == ("fp16", 30)


def test_an_unattended_build_leaves_the_users_folder_alone(run, trt, fake_cuda, toy):
    run("export", toy, "--fp32", "--out", "mine")
    before, fake_cuda.sms = open_model("mine").card, 16
    export_again(open_model("mine"), None, [], unattended=True)
    with Counter.load("mine") as counter:
        assert (counter.backend.rung, open_model("mine").card) == ("fp32", before)


def test_the_services_engines_are_found_and_never_outrank_the_engineer(
    run, trt, fake_cuda, toy, tmp_path, monkeypatch
):
    monkeypatch.delenv("EDGECOUNT_HOME")
    machine, service = tmp_path / "machine", tmp_path / "service"
    for name, value in {"MACHINE_STORE": machine, "SERVICE_STORE": service}.items():
        monkeypatch.setattr(store, name, value)
        value.mkdir()
    monkeypatch.setattr(store, "user_data_path", lambda _: tmp_path / "own")

    @contextmanager
    def sandbox():
        with monkeypatch.context() as patch:
            patch.setattr(store.os, "access", lambda path, mode: path == service)
            yield

    run("export", toy)
    fake_cuda.sms = 16
    with sandbox():
        assert service in export_again(open_model(toy), None, [], True).folder.parents
    with Counter.load(toy) as counter:
        assert "16 SMs" in counter.backend.details["gpu"]
    run("export", toy, "--fp32")
    with sandbox(), Counter.load(toy) as counter:
        assert counter.backend.precision == "fp32"


@contextmanager
def service(toy, monkeypatch):
    """Gives the page's status, and what systemd has been told."""
    port, systemd, told = free_port(), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), set()
    systemd.bind(f"\0edgecount-test-{port}")
    systemd.setblocking(False)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@edgecount-test-{port}")

    def status():
        try:
            while True:
                told.add(systemd.recv(99))
        except BlockingIOError:
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/status"))

    flags = "--camera", "csi://0", "--sensor-mode", "256x192", "-m", toy, "--port", port
    with systemd, running(sys.executable, "-m", "edgecount", "serve", *flags) as serve:
        until(lambda: listening(port))
        yield status, told
        serve.terminate()
        assert serve.wait() == 0


@pytest.mark.parametrize("change", [{"sms": 16}, {"tensorrt": "10.16.2"}, "damage"])
def test_the_service_comes_up_says_that_it_builds_and_builds(fake_unit, toy, monkeypatch, change):
    fake_unit(argus={}, onnxruntime="aborts")
    engine = Path(json.loads(edgecount("export", toy, "--json").stdout)["engine"])
    if change == "damage":
        engine.write_bytes(b"")
    fake_unit(hold_builds=True, **({} if change == "damage" else change))
    with service(toy, monkeypatch) as (status, told):
        until(lambda: status()["alarms"][0]["what"] == "Building the engine")
        until(lambda: not status()["recording"] and told == {b"READY=1", b"WATCHDOG=1"})
        fake_unit(hold_builds=False)
        until(lambda: status()["recording"] and not status()["alarms"])
        assert status()["engine"] == "FP16, from the typed graph"


@pytest.mark.parametrize(
    ("fault", "cause", "is_ready"),
    [({"builds_crash": True}, "crashed", True), ({"import_error": "libnvdla"}, "libnvdla", False)],
)
def test_a_unit_that_cannot_build_says_so(fake_unit, toy, monkeypatch, fault, cause, is_ready):
    fake_unit(argus={}, **fault)
    with service(toy, monkeypatch) as (status, told):
        until(lambda: status()["alarms"][0]["what"] == "The unit cannot count")
        assert cause in status()["problems"][0]
        assert (b"READY=1" in told) == is_ready  # which decides whether an update rolls back
