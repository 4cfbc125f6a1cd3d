import json
import os
import shutil

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from edgecount import Counter
from edgecount.export import builder, ladder
from edgecount.export.footage import varied_frames
from edgecount.export.int8 import search
from edgecount.export.int8.layers import Layers
from edgecount.export.int8.qdq import Quantiser
from edgecount.export.int8.ranges import Ranges
from edgecount.export.references import references_of
from edgecount.runtime.backends.ort import OnnxRuntimeBackend, open_session
from edgecount.runtime.model import open_model, save_model, shipped_names
from edgecount.synthetic.orchard import draw_scene
from tests.toys import deep_toy, dotted


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(14):
        cv2.imwrite(str(tmp_path / f"photos/{seed}.png"), dotted(seed))
    return tmp_path / "photos"


@pytest.fixture
def deep(tmp_path):
    return deep_toy(tmp_path / "deep")


def files_in(folder):
    return {name: open(f"{folder}/{name}", "rb").read() for name in os.listdir(folder)}


@pytest.mark.parametrize("method", ["minmax", "percentile", "entropy"])
def test_each_method_gives_a_model_that_counts(run, deep, photos, method):
    ran = run("export", deep, "--int8", "--images", photos, "--method", method, "--out", "out")
    assert (ran.status, "Collecting" in ran.out) == (0, False), ran.err
    calibration = open_model("out").card.calibration
    assert (calibration.method, calibration.frames) == (method, 7)
    assert (calibration.check.frames, calibration.check.count) == (7, 210)
    with Counter.load("out", precision="int8") as counter:
        assert (counter.backend.precision, counter(dotted(99)).count) == ("int8", 30)


def test_only_the_sensitive_layer_stays_in_fp16(run, tmp_path, photos):
    model = deep_toy(tmp_path / "one", drowned=[3])
    ran = run("export", model, "--int8", "--images", photos, "--out", "out")
    assert ran.status == 0, ran.err
    assert "layer3" in open_model("out").card.calibration.sensitive_layers
    assert open_model("out").card.calibration.int8_layers >= 4


def test_scores_that_collapse_in_int8_fail_it_and_keep_the_last_export(run, trt, tmp_path, photos):
    model = deep_toy(tmp_path / "broken", drowned=range(1, 7))
    assert run("export", model, "--fp16", "--images", photos, "--out", "out").status == 0
    before = files_in("out")
    ran = run("export", model, "--int8", "--images", photos, "--out", "out")
    assert (ran.status, ran.out) == (1, "")
    assert "int8 does not count as the source model does" in ran.err
    assert files_in("out") == before


def test_new_weights_are_never_given_old_ranges(run, deep, tmp_path, photos):
    run("export", deep, "--int8", "--images", photos, "--out", "out")
    old, new = open_model("out"), open_model(deep_toy(tmp_path / "new", gain=1.01))
    contents = {"fp32": new.read("fp32"), "ranges": old.read("ranges")}
    save_model(
        new.folder, new.card.model_copy(update={"calibration": old.card.calibration}), contents
    )
    assert "no INT8 ranges for these" in run("export", "new", "--int8", "--out", "out").err
    assert run("export", "new", "--int8", "--images", photos, "--out", "out").status == 0
    assert Ranges.parse(open_model("out").read("ranges")).model_sha256 == new.identity


@pytest.mark.parametrize("during", [(search, "measure_ranges"), (ladder, "build_engine")])
def test_ctrl_c_leaves_nothing_that_looks_finished(run, trt, deep, photos, monkeypatch, during):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(*during, interrupt)
    assert run("export", deep, "--int8", "--images", photos, "--out", "out").status != 0
    assert not os.listdir("out")


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (lambda seed: np.full((192, 256, 3), 15 * seed, np.uint8), "14 blank"),
        (lambda seed: dotted(seed % 3), "11 repeated"),
        (lambda seed: dotted(seed)[..., [1, 1, 1]], "finds 0 objects"),
    ],
)
def test_frames_that_could_show_nothing_are_refused(run, deep, photos, picture, cause):
    for seed in range(14):
        cv2.imwrite(f"photos/{seed}.png", picture(seed))
    ran = run("export", deep, "--int8", "--images", photos)
    assert (ran.status, cause in ran.err) == (1, True), ran.err


def test_a_long_stop_in_a_video_gives_one_frame(run, deep, tmp_path):
    writer = cv2.VideoWriter("row.avi", cv2.VideoWriter.fourcc(*"FFV1"), 30, (256, 192))
    for seed in [0] * 60 + list(range(1, 14)):
        writer.write(dotted(seed))
    writer.release()
    footage = varied_frames([tmp_path / "row.avi"], 50, 1)
    assert sorted(index for _, index in footage.frames) == [0, *range(60, 73)]
    assert set.isdisjoint(*(set(part.frames) for part in footage.split()))
    assert run("export", deep, "--int8", "--images", "row.avi").status == 0


@pytest.mark.parametrize(("version", "flags"), [("10.3.0", 3), ("11.4.1", 0)])
def test_the_fp32_typed_graph_is_built_when_the_other_fails(run, trt, deep, photos, version, flags):
    trt.fake.become(version)
    export = "export", deep, "--int8", "--images", photos, "--out", "out"
    run(*export)
    assert open_model("out").card.engine_graph == "int8"
    trt.fake.fails.add("half scales")
    assert run(*export).status == 0
    card = open_model("out").card
    assert (card.engine_graph, card.gate.checks[-1].name) == ("int8_fp32", "engine")
    assert len(trt.fake.flags) == flags
    with Counter.load("out") as counter:
        assert (counter.backend.name, counter.backend.precision) == ("tensorrt", "int8")


def test_an_int8_engine_that_miscounts_fails(run, trt, deep, photos):
    trt.fake.spoil = 0.5
    assert "(engine:" in run("export", deep, "--int8", "--images", photos, "--out", "out").err
    assert "card.json" not in os.listdir("out")


def test_the_last_export_runs_and_the_others_stay(run, trt, deep, photos):
    run("export", deep, "--int8", "--images", photos)
    run("export", deep, "--fp16")
    for asked, ran in ((None, "fp16"), ("int8", "int8")):
        with Counter.load(deep, precision=asked) as counter:
            assert (counter.backend.name, counter.backend.precision) == ("tensorrt", ran)


@pytest.fixture(scope="module", params=shipped_names())
def shipped(request):
    model = open_model(request.param)
    source, ranges = onnx.load_from_string(model.read("fp32")), Ranges.parse(model.read("ranges"))
    return source, Quantiser(source, ranges)


def test_balancing_changes_no_output(shipped):
    source, quantiser = shipped
    before, after = (open_session(m.SerializeToString()) for m in (source, quantiser.balanced))
    pixels = {"pixels": np.resize(draw_scene().bgr, before.get_inputs()[0].shape)}
    assert quantiser.balanced != source
    np.testing.assert_allclose(after.run(None, pixels)[0], before.run(None, pixels)[0], 1e-3, 1e-3)


def test_the_graph_keeps_tensorrts_rules(shipped):
    source, quantiser = shipped
    graph = quantiser.graph(Layers(source).eligible).graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    maker = {one.output[0]: one.op_type for one in graph.node}
    for one in graph.node:
        made_by = [maker.get(name) for name in one.input]
        if one.op_type == "QuantizeLinear":
            scale, zero = (values[name] for name in one.input[1:])
            assert (scale.astype(np.float16) >= np.finfo(np.float16).tiny).all()
            assert (zero.dtype, zero.any()) == (np.int8, False)
            assert scale.shape == (values[one.input[0]].shape[:1] if one.input[0] in values else ())
        elif one.op_type == "Conv" and one.input[1] in values:
            assert made_by[0] != "DequantizeLinear"
        elif one.op_type == "Add" and made_by.count("Conv") == 1 and "Resize" not in made_by:
            assert "DequantizeLinear" in made_by  # a residual
    assert [one for one in graph.node if one.op_type == "Conv"][-1].input[1] in values  # a head


@pytest.mark.rtx
@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_model_needs_no_images_and_builds_in_real_tensorrt(run, name):
    result = run("export", name, "--int8", "--json").record
    assert result["int8_share"] >= (0.5 if name == "cherry" else 0.8)
    carried = len(references_of(open_model(name)).frames)
    held_out = 16 if name == "pear" else 64
    assert [check["frames"] for check in result["gate"]["checks"]] == [held_out, carried, 1]
    model = open_model(result["model"])
    assert model.card.engine_graph == "int8"
    scales = [t for t in onnx.load(result["onnx"]).graph.initializer if "/scale" in t.name]
    assert {tensor.data_type for tensor in scales} == {TensorProto.FLOAT16}
    assert (
        len(builder.build_engine(model.read("int8_fp32"), model.folder, "int8_fp32").plan) > 100_000
    )


def test_a_shipped_model_with_spoiled_ranges_fails(run, tmp_path):
    model = open_model("apple")
    ranges = json.loads(model.read("ranges"))
    for one in ranges["tensors"].values():
        one["limit"] *= 12
    contents = {"fp32": model.read("fp32"), "ranges": json.dumps(ranges).encode()}
    save_model(tmp_path / "spoiled", model.card, contents)
    ran = run("export", "spoiled", "--int8")
    assert (ran.status, "nothing was exported (graph:" in ran.err) == (1, True)


def test_stored_results_are_held_to_tighter_limits(run, deep, photos):
    run("export", deep, "--int8", "--images", photos, "--out", "out")
    shutil.rmtree(photos)
    assert run("export", "out", "--int8").status == 0  # on the photos that it carries
    assert "Give --images" in run("export", deep, "--int8").err
    assert "(held out, as stored" in run("export", "matcher", "--int8", "--max-drift", 0.01).err


def test_fp16_values_are_rounded_to_the_nearest_step_in_every_onnx_runtime():
    graph = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 20]>
        quarters (uint8[4] pixels) => (int8[4] steps) <int8 zero = {0}, float four = {4}> {
            half = Cast<to = 10>(pixels)
            scale = Cast<to = 10>(four)
            steps = QuantizeLinear(half, scale, zero)
        }"""
    )
    backend = OnnxRuntimeBackend(graph.SerializeToString(), "int8")
    backend.input[:] = 1, 3, 7, 9
    assert backend.run()["steps"].tolist() == [0, 1, 2, 2]
