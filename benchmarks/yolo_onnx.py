"""YOLO11n from its config, as ONNX. Ultralytics is AGPL, so this runs in an environment of its own:

python3 -m venv /tmp/yolo && /tmp/yolo/bin/pip install ultralytics onnx onnxslim
/tmp/yolo/bin/python benchmarks/yolo_onnx.py yolo11n.onnx
"""

import os
import shutil
import sys
import tempfile


def main() -> None:
    out = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=folder)
        import torch
        from ultralytics import YOLO

        model = YOLO("yolo11n.yaml")
        # Untrained, its activations fade to denormal numbers, which would slow it unfairly.
        for _ in range(100):
            model.model.train()(torch.rand(2, 3, 128, 128))
        shutil.move(model.export(format="onnx", imgsz=(768, 1024)), out)


if __name__ == "__main__":
    main()
