"""The USB stick: the offline bundle, photos, and the fakes that make Debian pass for a Jetson."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.programs import PROJECT

_FOR_THE_GUEST = "--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_aarch64"
_JETPACK_6_ONNXRUNTIME = "onnxruntime==1.23.*"
_ROW_PX, _VIEW_WH, _STEP_PX = 1024, (256, 192), 16
_MAKE_TOY = "import sys, pathlib, tests.toys; tests.toys.save_toy(pathlib.Path(sys.argv[1]))"


def _bundle(folder: Path) -> None:
    (pins := folder / "pins.txt").write_text(_JETPACK_6_ONNXRUNTIME)
    subprocess.run(
        [sys.executable, PROJECT / "jetson/bundle.py", folder / "bundle", "--python", "3.11"],
        check=True,
        env=os.environ | {"PIP_CONSTRAINT": str(pins)},
    )


def _bad_update(folder: Path) -> None:
    """It passes its self-test. Only systemd can find that its service does not start."""
    bad = shutil.copytree(folder / "bundle", folder / "bad-update")
    unit, sums = bad / "deploy/edgecount.service", bad / "SHA256SUMS"
    before = hashlib.sha256(unit.read_bytes()).hexdigest()
    unit.write_text(
        unit.read_text().replace("[Install]", "InaccessiblePaths=/etc/edgecount\n[Install]")
    )
    sums.write_text(sums.read_text().replace(before, hashlib.sha256(unit.read_bytes()).hexdigest()))


def _endless_row(folder: Path) -> None:
    """Frames of red dots going by, for the toy model. The last leads on to the first."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    grid = np.mgrid[20 : _ROW_PX - 20 : 40, 24 : _VIEW_WH[1] : 48].reshape(2, -1).T
    red = np.zeros((_VIEW_WH[1], _ROW_PX), np.float32)
    x, y = (grid + rng.integers(-12, 12, grid.shape)).T
    red[y, x] = 1
    dots = cv2.GaussianBlur(red, (0, 0), 3)
    row = np.repeat(
        np.kron(rng.integers(64, 114, (24, _ROW_PX // 8)), np.ones((8, 8)))[..., None], 3, 2
    )
    row[..., 2] += 140 * dots / dots.max()
    for number, left in enumerate(range(0, _ROW_PX, _STEP_PX)):
        cv2.imwrite(
            str(folder / f"{number}.png"), np.roll(row, -left, 1)[:, : _VIEW_WH[0]].astype(np.uint8)
        )


def build_stick(folder: Path, photos: list[Path]) -> Path:
    files, image = folder / "stick", folder / "stick.img"
    shutil.rmtree(files, ignore_errors=True)
    (files / "photos").mkdir(parents=True)
    for photo in photos:
        shutil.copy(photo, files / "photos")
    _bundle(files)
    _bad_update(files)
    _endless_row(files / "row")
    subprocess.run([sys.executable, "-c", _MAKE_TOY, files / "toy"], check=True, cwd=PROJECT)
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PROJECT / "tests/fakes", files / "fakes/tests/fakes", ignore=no_caches)
    shutil.copytree(Path(__file__).with_name("guest"), files / "guest", ignore=no_caches)
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"
    subprocess.run(
        [*pip, *_FOR_THE_GUEST, "--target", files / "fakes/gpu", "onnxruntime"], check=True
    )
    subprocess.run(["mkfs.ext4", "-qF", "-d", files, image, "2G"], check=True)
    return image
