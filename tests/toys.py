"""A model whose right answers are known: it counts red dots on grey."""

import json

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edgecount.export.graph import with_card, with_readout
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.model import save_model
from edgecount.synthetic.orchard import draw_scene

DOT_SIGMA = 3.0


def toy_network(size_wh=(256, 192), middle=(), constants=None):
    """`middle` is nodes from "cells" to "mixed", between two convolutions."""
    redness = np.zeros((1, 3, 4, 4), np.float32)
    redness[0, 2], redness[0, 1] = 1, -1
    values = {
        "redness": redness / 16,
        "to_objects": np.full((1, 1, 1, 1), 16 / (140 * 2 * np.pi * DOT_SIGMA**2), np.float32),
    } | (constants or {})
    nodes = [
        helper.make_node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "redness"], ["cells"], strides=[4, 4]),
        *(middle or [helper.make_node("Relu", ["cells"], ["mixed"])]),
        helper.make_node("Conv", ["mixed", "to_objects"], ["raw_density"]),
    ]
    width, height = size_wh
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        "toy",
        [value("pixels", TensorProto.UINT8, [1, height, width, 3])],
        [value("raw_density", TensorProto.FLOAT, [1, 1, height // 4, width // 4])],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in values.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


def save_toy(folder, size_wh=(256, 192), **network):
    card = Card(
        name="toy",
        classes=["dot"],
        architecture="toy",
        parameters=49,
        gflops=0.001,
        input_wh=size_wh,
        readout=Readout(threshold=0.2),
        sigma_share=0.25,
        sigma_bounds_px=(DOT_SIGMA, DOT_SIGMA),
        usual_size_px=12,
    )
    graph = with_readout(toy_network(size_wh, **network), 0.0, 1.0)
    return save_model(folder, card, {"fp32": with_card(graph, card)})


def dots(points_xy, size_wh=(256, 192), sigma=DOT_SIGMA):
    x, y = np.reshape(points_xy, (-1, 2)).T
    across = np.exp(-0.5 * ((np.arange(size_wh[0]) + 0.5 - x[:, None]) / sigma) ** 2)
    down = np.exp(-0.5 * ((np.arange(size_wh[1]) + 0.5 - y[:, None]) / sigma) ** 2)
    bgr = np.full((size_wh[1], size_wh[0], 3), 114, np.uint8)
    bgr[..., 2] += (140 * (down.T @ across)).clip(0, 140).round().astype(np.uint8)
    return bgr


def write_coco(folder, seeds, size_wh=(192, 128)):
    """Small synthetic scenes with their boxes."""
    folder.mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "apple"}]}
    for seed in seeds:
        scene = draw_scene(seed, size_wh, fruit=5 + seed % 5, radius_px=8)
        cv2.imwrite(str(folder / f"tree{seed}.png"), scene.bgr)
        size = {"width": size_wh[0], "height": size_wh[1]}
        coco["images"].append({"id": seed, "file_name": f"tree{seed}.png"} | size)
        coco["annotations"] += [
            {"image_id": seed, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for x0, y0, x1, y1 in scene.boxes_xyxy.tolist()
        ]
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def write_sequence(folder, row, frames=slice(None)):
    """The synthetic drive-by as a MOT folder, with its true boxes as the detections too."""
    for part in ("img1", "gt", "det"):
        (folder / part).mkdir(parents=True)
    lines = []
    for number, (bgr, boxes) in enumerate(list(row.views())[frames], 1):
        cv2.imwrite(str(folder / f"img1/{number}.jpg"), bgr)
        lines += [
            f"{number},{identity},{x0},{y0},{x1 - x0},{y1 - y0},1,1,1\n"
            for identity, (x0, y0, x1, y1) in enumerate(boxes.clip(0, (1024, 768) * 2).tolist(), 1)
            if x1 - x0 > 10
        ]
    for name in ("gt/gt.txt", "det/det.txt"):
        (folder / name).write_text("".join(lines))
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nimWidth=1024\nimHeight=768\nseqLength={number}"
    )
    return folder


def deep_toy(folder, drowned=(), gain=1.0):
    """Six layers that pass the dots on. A `drowned` one's input has one useless, loud channel."""
    useful = np.float32(np.arange(8) < 7)
    nodes, constants = [], {"pick": useful.reshape(1, 8, 1, 1) * gain * 1024 / 7}
    tensor, mixing = "cells", useful.reshape(8, 1, 1, 1) / 1024
    for layer in range(7):
        constants |= {f"w{layer}": mixing, f"b{layer}": (1 - useful) * 3e4 * (layer + 1 in drowned)}
        nodes += [
            helper.make_node("Conv", [tensor, f"w{layer}", f"b{layer}"], [f"layer{layer}"]),
            helper.make_node("Relu", [f"layer{layer}"], [tensor := f"relu{layer}"]),
        ]
        mixing = np.diag(useful)[..., None, None]
    nodes.append(helper.make_node("Conv", [tensor, "pick"], ["mixed"]))
    return save_toy(folder, middle=nodes, constants=constants).folder


def dotted(seed):
    rng = np.random.default_rng(seed)
    places = np.mgrid[12:250:24, 12:190:24].reshape(2, -1).T
    bgr = dots(places[rng.permutation(len(places))[:30]])
    return bgr - rng.integers(0, 40, (12, 16, 1), np.uint8).repeat(16, 0).repeat(16, 1)
