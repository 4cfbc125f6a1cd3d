"""The shipped models, as a user meets them."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from edgecount import Counter, VideoDetector
from edgecount.runtime import zoom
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
    assert counter(np.tile(SCENE.bgr, (4, 4, 1))).count == pytest.approx(16 * 48, rel=0.12)


def _with_near_apples(scene, count, radius_px):
    """They hang in a strip of their own at the bottom. It also gives where the trees end."""
    near = draw_scene(3, (8 * radius_px,) * 2, fruit=1, radius_px=radius_px)
    left, top, right, bottom = near.boxes_xyxy[0].round().astype(int).clip(0)
    apple = near.bgr[top:bottom, left:right]
    strip = np.full((2 * len(apple), scene.bgr.shape[1], 3), (235, 200, 160), np.uint8)
    for place in range(count):
        x = 60 + 320 * place
        strip[20 : 20 + len(apple), x : x + apple.shape[1]] = apple
    return np.vstack([scene.bgr[: -len(strip)], strip]), len(scene.bgr) - len(strip) - 10


@pytest.mark.parametrize("radius_px", [30, 65])
def test_near_apples_change_nothing_but_their_own_count(counter, radius_px):
    counts = []
    for near in (0, 1, 3):
        bgr, above = _with_near_apples(SCENE, near, radius_px)
        points_xy = counter(bgr).points_xy
        on_an_apple = cdist(points_xy, SCENE.points_xy).min(1) < 8
        counts.append(int((on_an_apple & (points_xy[:, 1] < above)).sum()))
    assert counts[0] > 20
    assert counts == pytest.approx([counts[0]] * 3, rel=0.05)


def test_nor_do_they_move_a_videos_zoom(counter):
    detect = VideoDetector(counter)
    for _ in range(3):
        detect(_with_near_apples(SCENE, 3, 50)[0])
    assert detect.state["zoom"] == 1


def test_a_video_that_begins_with_sky_still_finds_small_fruit(counter, monkeypatch):
    monkeypatch.setattr(zoom, "_SEARCH_EVERY_FRAMES", 2)
    detect, small = VideoDetector(counter), np.tile(SCENE.bgr[:384], (4, 4, 1))
    for _ in range(2):
        detect(np.full_like(small, 220))
    counted = (detect(small).scores >= detect.threshold).sum()
    assert counted == pytest.approx(16 * (SCENE.points_xy[:, 1] < 384).sum(), rel=0.15)


def test_tiles_count_about_as_their_frame_does(counter):
    """Fitted to the input, a tile's fruit is four times the usual size."""
    tiles = [draw_scene(seed, (320, 224), fruit=6, radius_px=14) for seed in range(9)]
    frame = np.vstack([np.hstack([one.bgr for one in tiles[i : i + 3]]) for i in (0, 3, 6)])
    apart = sum(counter(tile.bgr).count for tile in tiles)
    assert apart == pytest.approx(counter(frame).count, rel=0.15)


def test_another_crop_is_unfamiliar(counter):
    assert counter(np.ascontiguousarray(SCENE.bgr[..., [2, 1, 0]])).unfamiliar is True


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
    assert result.record["count"] == pytest.approx(
        120, rel=0.1
    )  # some of the row behind is counted


def test_counting_leaves_no_telemetry_behind(tmp_path):
    command = sys.executable, "-m", "edgecount", "count", "--demo"
    subprocess.run(command, env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
