import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from edgecount import Counter, EdgecountError
from edgecount.export import gate, half
from edgecount.export.lint import problems
from edgecount.runtime.device.jetson import jetpack
from edgecount.runtime.model import open_model
from tests.toys import dots, save_toy, toy_network

node = helper.make_node
ROOT = Path(__file__).parents[1]

# x - mean over sqrt(variance), as people write LayerNorm, with activations of up to 700.
HAND_WRITTEN_NORM = {
    "middle": [
        node("Mul", ["cells", "five"], ["x"]),
        node("ReduceMean", ["x", "axes"], ["mean"]),
        node("Sub", ["x", "mean"], ["centred"]),
        node("Mul", ["centred", "centred"], ["squared"]),
        node("ReduceMean", ["squared", "axes"], ["variance"]),
        node("Add", ["variance", "five"], ["padded"]),
        node("Sqrt", ["padded"], ["deviation"]),
        node("Div", ["centred", "deviation"], ["normal"]),
        node("Mul", ["normal", "five"], ["mixed"]),
    ],
    "constants": {"five": np.float32(5), "axes": np.array([2, 3])},
}


def test_without_tensorrt_it_writes_onnx_and_says_how_to_finish(run, toy):
    ran = run("export", toy, "--fp16", "--out", "out", "--json")
    assert (ran.record["engine"], ran.record["precision"]) == (None, "fp16")
    assert "edgecount export FOLDER --fp16" in ran.err
    assert all(check["source_count"] > 5 for check in ran.record["gate"]["checks"])
    weights = {t.name: t.data_type for t in onnx.load(ran.record["onnx"]).graph.initializer}
    assert weights["redness_fp16"] == TensorProto.FLOAT16
    assert weights["readout_gain"] == TensorProto.FLOAT
    shutil.rmtree(toy)
    for precision, ran_as in ((None, "fp32"), ("fp16", "fp16")):
        with Counter.load("out", precision=precision) as counter:
            assert (counter.backend.precision, counter(dots([(9, 9)])).count) == (ran_as, 1)


def test_an_onnx_file_is_a_model_on_its_own(run, toy):
    shutil.copy(open_model(toy).path("fp32"), "my model.onnx")
    shutil.copy(run("export", "my model.onnx", "--json").record["onnx"], "half.onnx")
    assert run("export", "half.onnx", "--fp16").status == 0
    assert "is FP16" in run("export", "half.onnx", "--fp32").err
    with Counter.load("half.onnx") as counter:
        assert (counter.backend.precision, counter(dots([(9, 9)])).count) == ("fp16", 1)


def test_a_hand_written_layer_norm_does_not_overflow(run, tmp_path):
    save_toy(tmp_path / "norm", **HAND_WRITTEN_NORM)
    assert run("export", "norm", "--json").record["gate"]["passed"]


def test_the_gate_sees_an_overflow_that_onnx_runtime_hides(run, tmp_path, monkeypatch):
    save_toy(tmp_path / "norm", **HAND_WRITTEN_NORM)
    network_nodes = 4 + len(HAND_WRITTEN_NORM["middle"])
    monkeypatch.setattr(half, "_kept_in_fp32", lambda graph: set(range(network_nodes, 99)))
    ran = run("export", "norm", "--out", "out")
    assert ran.status == 1
    assert "(half arithmetic:" in ran.err
    assert not os.listdir("out")


def test_the_gate_uses_the_given_photos(run, toy):
    cv2.imwrite(
        "a.png",
        dots([(30, 30), (90, 90), (200, 30)]) - np.uint8(np.arange(256) // 16 % 2 * 30)[:, None],
    )
    result = run("export", toy, "--images", ".", "--json").record["gate"]
    assert (result["frames"], result["checks"][0]["source_count"]) == ("photos", 3)


def readings(counts, shift=0):
    places = 10 * np.arange(2000).reshape(-1, 2) + shift
    return [gate.Reading(places[:count], np.ones((1, 1, 4, 4))) for count in counts]


@pytest.mark.parametrize(
    ("precision", "exported", "passed"),
    [
        ("fp16", readings([101] * 5 + [100] * 5), True),
        ("fp16", readings([101] * 6 + [100] * 4), False),
        ("int8", readings([99] * 10), True),
        ("int8", readings([99] * 9 + [98]), False),
        ("int8", readings([98, 102] * 5), True),
        ("int8", readings([97, 103] * 5), False),
        ("int8", readings([89] + [101] * 2 + [100] * 7), False),
        ("int8", readings([100] * 10, shift=1), True),
        ("int8", readings([100] * 10, shift=5), False),
    ],
)
def test_bias_drift_the_worst_frame_and_the_places_each_have_a_limit(precision, exported, passed):
    assert gate.compare("", readings([100] * 10), exported, gate.LIMITS[precision]).passed == passed


@pytest.mark.parametrize(
    "config", sorted(ROOT.glob("export/*")) + sorted(ROOT.glob("calibration/*"))
)
def test_each_ready_config_is_understood(run, monkeypatch, config):
    def refuse(model, request, out):
        raise EdgecountError(f"{model.card.name}-{request.precision}")

    monkeypatch.setattr("edgecount.api.exporting.export_model", refuse)
    wanted = f"{config.stem}-int8" if config.parent.name == "calibration" else config.stem[-5:]
    images = ["--images", "."] * (config.parent.name == "calibration")
    assert wanted in run("export", "--config", config, *images).err


def test_a_trained_model_is_not_replaced_by_another(run, toy, tmp_path):
    other = save_toy(tmp_path / "other", (128, 128))
    assert "would replace" in run("export", toy, "--out", other.folder).err
    assert open_model(other.folder).card == other.card
    assert run("export", toy, "--out", toy).status == 0


def test_a_new_export_leaves_no_old_files(run, toy, tmp_path):
    run("export", save_toy(tmp_path / "other", (128, 128)).folder, "--out", "out")
    result = run("export", toy, "--fp32", "--out", "out", "--json").record
    references = open_model("out").path("references").name
    assert sorted(os.listdir("out")) == ["card.json", Path(result["onnx"]).name, references]


def _newer_opset(model):
    model.opset_import[0].version = 21


def _newer_ir(model):
    model.ir_version = 11


def _dynamic(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"


def _transposed_bytes(model):
    model.graph.node[1].input[0] = "pixels"


def _data_dependent(model):
    model.graph.node.append(node("NonZero", ["cells"], ["where"]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (_newer_opset, "opset is 21"),
        (_newer_ir, "IR version is 11"),
        (_dynamic, "no fixed shape"),
        (_transposed_bytes, "other than a Cast"),
        (_data_dependent, "NonZero"),
    ],
)
def test_the_lint_finds(spoil, cause):
    model = toy_network()
    assert not problems(model, jetpack("6.2.1"))
    spoil(model)
    assert cause in " ".join(problems(model, jetpack("6")))


def test_an_unsupported_jetpack_is_told_what_to_flash(run, toy):
    assert "Flash JetPack 6.1" in run("export", toy, "--jetpack", "5.1").err
