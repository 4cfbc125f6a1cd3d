"""The shipped models, as a user meets them."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from edgecount import Counter
from edgecount.runtime.model import open_model, shipped_names
from edgecount.synthetic.orchard import draw_scene

SCENE = draw_scene()


@pytest.fixture(scope="module", params=["apple", "apple-boxes"])
def counter(request):
    with Counter.load(request.param, "onnxruntime") as loaded:
        yield loaded


@pytest.mark.parametrize("name", shipped_names())
def test_it_is_small_whole_and_credited(name):
    model = open_model(name)
    assert sum(path.stat().st_size for path in model.folder.iterdir()) <= 5_000_000
    assert all(model.read(role) for role in model.card.files)
    assert (model.card.name, bool(model.card.accuracy)) == (name, True)
    assert "CC BY 4.0" in model.card.credit


@pytest.mark.rtx
@pytest.mark.parametrize("name", shipped_names())
def test_it_passes_the_fp16_gate_and_builds_in_real_tensorrt(run, name):
    result = run("export", name, "--fp16", "--json").record
    assert Path(result["engine"]).stat().st_size > 100_000
    assert result["gate"]["checks"][0]["source_count"] > 100


@pytest.mark.parametrize("radius", [7, 14, 28])
def test_fruit_from_half_to_twice_the_usual_size(counter, radius):
    scene = draw_scene(1, fruit=30, radius_px=radius)
    found = counter(scene.bgr)
    assert found.count == pytest.approx(len(scene.points_xy), rel=0.15)
    assert np.mean(cdist(scene.points_xy, found.points_xy).min(1) < 0.6 * radius) > 0.9


def test_small_fruit_in_a_large_picture_is_not_scaled_away(counter):
    assert counter(np.tile(SCENE.bgr, (4, 4, 1))).count == pytest.approx(16 * 48, rel=0.1)


def _wall(rng):
    wall = rng.normal((70, 85, 165), 12, (768, 1024, 3))
    wall[::32] = wall[1::32] = wall[:, ::70] = 200
    return wall


@pytest.mark.parametrize(
    "view",
    [
        lambda rng: np.linspace((250, 180, 110), (255, 245, 235), 768)[:, None].repeat(1024, 1),
        _wall,
        lambda rng: rng.normal(6, 4, (1080, 1920, 3)),
        lambda rng: np.full((600, 400, 3), 255),
        lambda rng: rng.uniform(0, 255, (768, 1024, 3)),
    ],
    ids=["sky", "wall", "lens cap", "glare", "static"],
)
def test_nothing_is_counted_in(counter, view):
    assert counter(view(np.random.default_rng(0)).clip(0, 255).astype(np.uint8)).count == 0


def test_a_phone_photo_stored_sideways_counts_as_the_upright_one(run):
    cv2.imwrite("upright.png", SCENE.bgr)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open("upright.png").transpose(Image.Transpose.ROTATE_90).save("sideways.png", exif=exif)
    upright, sideways = run("count", "upright.png", "sideways.png", "--json").records
    assert sideways["points"] == upright["points"] != []


def test_the_readmes_first_command(run):
    result = run("scan", "--demo", "--video", "row.marked.mp4", "--json")
    assert "synthetic" in result.err
    assert result.record["count"] == pytest.approx(120, rel=0.08)  # some leaves pass for apples


def test_counting_leaves_no_telemetry_behind(tmp_path):
    command = sys.executable, "-m", "edgecount", "count", "--demo"
    subprocess.run(command, env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
