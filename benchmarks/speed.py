"""The speed targets, taken in turns in one run, on the same 1024x768 frames and threads.

python -m benchmarks.speed yolo11n.onnx [--threads 2]        (yolo_onnx.py makes that file)
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from skimage.feature import peak_local_max

from edgecount import Counter, RowCounter
from edgecount.modelling.networks.agregnet import AgRegNet
from edgecount.runtime.backends.ort import open_session
from edgecount.runtime.video_detector import DOUBTFUL_SHARE
from edgecount.synthetic.orchard import draw_scene
from edgecount.unit.bench.projection import project_ms

_SIZE_WH, _FRUIT, _STEP_PX = (1024, 768), 100, 26
_FRAMES, _WARM_UP, _PAPER_EVERY = 130, 10, 40


def paper_pipeline(points_xy: np.ndarray) -> Callable[[np.ndarray], object]:
    """Its weights are untrained, so the peaks are sought in a clean map of the true points."""
    network, density = AgRegNet().eval(), np.zeros(_SIZE_WH[::-1], np.float32)
    density[tuple(points_xy.astype(int).T[::-1])] = 1
    density = cv2.GaussianBlur(density, (0, 0), 3)

    def run(bgr: np.ndarray) -> object:
        with torch.inference_mode():
            network(torch.from_numpy(bgr)[None].permute(0, 3, 1, 2).float())
        return peak_local_max(density, min_distance=2, threshold_rel=0.1)

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yolo", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    cv2.setNumThreads(given.threads)
    scene = draw_scene(0, _SIZE_WH, _FRUIT, 12)
    yolo, paper = (
        open_session(given.yolo.read_bytes(), given.threads),
        paper_pipeline(scene.points_xy),
    )
    apple, boxes = (
        Counter.load(m, "onnxruntime", threads=given.threads) for m in ("apple", "apple-boxes")
    )
    threshold = boxes.card.readout.threshold
    row, ms, in_view = RowCounter(_SIZE_WH, threshold), defaultdict(list), []

    def timed(name: str, job: Callable[..., object], *arguments: object) -> object:
        started = time.perf_counter()
        result = job(*arguments)
        ms[name].append(1000 * (time.perf_counter() - started))
        return result

    for number in range(_FRAMES):
        if number == _WARM_UP:
            ms.clear()
        bgr = np.roll(scene.bgr, -number * _STEP_PX, 1)
        planes = cv2.dnn.blobFromImage(bgr, 1 / 255, swapRB=True)
        timed("apple, whole frame", apple, bgr)
        timed("YOLO11n, network alone", yolo.run, None, {"images": planes})
        boxes.take_stage_times()
        inference = boxes.infer(bgr, 1.0, DOUBTFUL_SHARE * threshold)
        timed("motion and matching", row.update, inference.found, bgr)
        stages_s = boxes.take_stage_times()
        ms["resize and peaks"].append(1000 * (sum(stages_s.values()) - stages_s["inference"]))
        in_view.append(inference.sure)
        if number % _PAPER_EVERY == 0:
            timed("the paper's pipeline", paper, bgr)
    p50 = {name: float(np.median(values)) for name, values in ms.items()}
    for name, value in p50.items():
        print(f"{name:26}{value:10.2f} ms")
    ours, host = p50["apple, whole frame"], p50["resize and peaks"] + p50["motion and matching"]
    low, high = project_ms(boxes.card.gflops, host)["Orin Nano Super"]["fp16"]
    yolo_ratio, paper_ratio = (
        p50[k] / ours for k in ("YOLO11n, network alone", "the paper's pipeline")
    )
    print(f"against YOLO11n: {yolo_ratio:.2f} times (target 2.5)")
    print(f"against the paper: {paper_ratio:.0f} times (target 100)")
    print(f"all but the network, {np.median(in_view):.0f} fruit in view: {host:.2f} ms (target 3)")
    print(f"projected scan frame, Orin Nano Super, FP16: {low} to {high} ms (target 14.2)")


if __name__ == "__main__":
    main()
