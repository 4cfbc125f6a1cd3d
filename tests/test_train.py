import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch

from edgecount.common.errors import EdgecountError
from edgecount.export.references import references_of
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.scale import scale_of
from edgecount.modelling.networks.agregnet_edge import AgRegNetEdge
from edgecount.modelling.networks.registry import create_network
from edgecount.modelling.training import crops, loop
from edgecount.modelling.training.augment import smeared
from edgecount.modelling.training.box_objective import BoxObjective
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.density_objective import DensityObjective
from edgecount.modelling.training.fit import matching_threshold
from edgecount.modelling.training.matcher_task import MatcherTask
from edgecount.modelling.training.photo_task import PhotoTask
from edgecount.modelling.training.process_group import joined_group
from edgecount.modelling.training.recipes import density_recipe, optimisation
from edgecount.modelling.training.settings import Budget, TrainingSettings, usual_settings
from edgecount.modelling.training.splits import split
from edgecount.runtime.model import open_model
from edgecount.synthetic.demo_row import DemoRow
from tests.toys import dots, write_sequence

SMALL = ["--size", "192x128", "--crop", 64, "--batch", 8, "--no-pretrained"]


@pytest.fixture(autouse=True)
def _one_thread():
    """Steps this small gain nothing from more, and crawl with them when the machine is busy."""
    torch.set_num_threads(1)


def crops_of(samples, settings):
    return crops.Crops(samples, settings, scale_of(samples, settings.size))


def train(orchard, folder, steps, on_step=lambda *_: None, **changes):
    settings = TrainingSettings(**{"size": (192, 128), "crop": 64, "batch": 4} | changes)
    torch.manual_seed(settings.seed)
    network = create_network(settings.arch)
    with joined_group() as group:
        trainer = loop.Trainer(network, optimisation(settings), folder, changes, group)
    source, recipe = crops_of(split([orchard]).train, settings), density_recipe(settings, 24)
    objective = DensityObjective(source, settings, recipe, network.stride)
    trainer.train(objective, Budget(steps), dict, on_step)
    return trainer, objective


def test_from_labels_to_a_model_that_counts_and_exports(run, orchard):
    result = run("train", orchard, "--out", "run", "--steps", 250, *SMALL, "--json").record
    assert result["images"] == 4
    assert result["pmae"] < 20
    assert min(result["map"], result["mar"]) > 0.75
    assert run("eval", orchard, "-m", "run", "--json").record == pytest.approx(result, abs=1e-3)
    assert references_of(open_model("run")).kind == "photos"
    assert run("export", "run", "--fp16", "--images", orchard / "val").status == 0
    weights = safetensors.torch.load(open_model("run").read("weights"))
    create_network("agregnet-edge").load_state_dict(weights)
    assert cv2.imread("run/curves.png") is not None
    refused = run("train", orchard, "--out", "run", *SMALL, "--seed", 1)
    assert "seed was 0, and is now 1" in refused.err


def test_a_killed_run_resumes_to_the_same_weights(orchard, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # GPUs do not repeat exactly
    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)

    def kill(spent, loss):
        if spent > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(orchard, tmp_path / "killed", 6, kill)
    steps = []
    resumed, _ = train(orchard, tmp_path / "killed", 6, lambda *step: steps.append(step))
    whole, _ = train(orchard, tmp_path / "whole", 6)
    assert len(steps) == 3
    torch.testing.assert_close(resumed.averaged.state_dict(), whole.averaged.state_dict())


def test_agregnet_learns_with_the_papers_recipe(orchard, tmp_path):
    trainer, objective = train(orchard, tmp_path, 25, arch="agregnet", recipe="paper", crop=32)
    batches = [
        trainer.on_device(torch.utils.data.default_convert(objective[99 + i])) for i in range(6)
    ]
    untrained = create_network("agregnet").to(trainer.device)
    with torch.no_grad():
        before, after = (
            sum(objective.loss(n, b) for b in batches) for n in (untrained, trainer.averaged)
        )
    assert after < 0.95 * before


@pytest.mark.parametrize("arch", ["agregnet-edge", "centernet-edge", "matcher"])
def test_a_lesson_can_be_sent_to_the_workers_that_feed_a_gpu(orchard, arch):
    """Under spawn and forkserver, as from Python 3.14, a DataLoader pickles it."""
    settings = replace(usual_settings(arch), batch=2, crop=64, size=(192, 128))
    objective = (MatcherTask if arch == "matcher" else PhotoTask)([orchard], settings).objective
    expected = objective[3]
    for sent, here in zip(pickle.loads(pickle.dumps(objective))[3], expected, strict=True):
        np.testing.assert_array_equal(sent, here)


@pytest.mark.gpu
def test_mixed_precision_learns_on_cuda(orchard, tmp_path):
    losses = []
    trainer, _ = train(orchard, tmp_path, 200, lambda _, loss: losses.append(loss), batch=16)
    assert trainer.device.type == "cuda"
    assert np.mean(losses[-20:]) < 0.5 * np.mean(losses[:20])


def test_the_papers_schedule():
    paper = optimisation(usual_settings("agregnet"))
    assert loop.learning_rate(paper, step=0, epoch=0, spent=0) == 4e-4
    assert loop.learning_rate(paper, step=999, epoch=2, spent=0.5) == 4e-4 * 0.995**2


def test_a_budget_ends_at_whichever_comes_first():
    assert Budget(steps=100, minutes=1).spent(steps=10, seconds=30) == 0.5
    assert Budget(steps=100).spent(steps=100, seconds=0) == 1


@pytest.mark.parametrize("size_wh", [(256, 192), (2051, 1539)])
def test_labels_follow_the_pixels_through_every_augmentation(size_wh, monkeypatch):
    monkeypatch.setattr(crops, "change_look", lambda bgr, rng: bgr)
    point = np.multiply([size_wh], 0.45)
    cv2.imwrite("dot.png", dots(point, size_wh, size_wh[0] / 80))
    settings = TrainingSettings(recipe="paper", size=(256, 192), crop=128, batch=40)
    batch = crops_of([LabelledPhoto(Path("dot.png"), size_wh, point)], settings).batch(0)
    inside = [
        c for c in batch if len(c.points_xy) and (abs(c.points_xy - 64) + c.sizes_px / 2).max() < 56
    ]
    assert len(inside) > 5
    for crop in inside:
        moments = cv2.moments(crop.bgr[..., 2] - crop.bgr[..., 1])
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        assert centre == pytest.approx(crop.points_xy[0], abs=0.2)


def test_the_threshold_leaves_as_many_peaks_as_labels():
    scores = np.array([0.9, 0.2, 0.6, 0.4])
    assert [(scores >= matching_threshold(scores, n)).sum() for n in (1, 3, 4, 9)] == [1, 3, 4, 4]
    assert matching_threshold(np.zeros(0), 5) > 0


def test_validation_photos_are_never_trained_on(orchard):
    splits = split([orchard])
    assert {sample.path.parent.name for sample in splits.train + splits.fit} == {"train"}
    assert not set(splits.train) & set(splits.fit)
    with pytest.raises(EdgecountError, match="both the training and the validation"):
        split([orchard, orchard / "val"])


def test_with_no_val_folder_a_part_is_set_aside(orchard):
    splits = split([orchard / "train"])
    (validation,) = splits.validation.values()
    assert (len(splits.train), len(splits.fit), len(validation)) == (12, 2, 2)


def test_no_network_is_a_clear_error(run, orchard, monkeypatch):
    def offline(_):
        raise ConnectionError

    monkeypatch.setattr(AgRegNetEdge, "load_pretrained", offline)
    assert "with a network" in run("train", orchard, "--out", "run", "--pretrained").err


def test_a_model_is_not_trained_over(run, orchard, toy):
    assert "would replace" in run("train", orchard, "--out", toy, *SMALL).err
    shutil.copy(toy / "card.json", "checkpoint.safetensors")
    assert "not a whole checkpoint" in run("train", orchard, "--out", ".", *SMALL).err


def test_a_detector_learns_two_classes_from_a_shipped_model_offline(run, orchard):
    shutil.copytree(orchard, "two")
    for labels in Path("two").glob("*/annotations.json"):
        coco = json.loads(labels.read_text())
        coco["categories"].append({"id": 2, "name": "Plum"})
        for note in coco["annotations"][::2]:
            path, (x, y, w, h) = (
                f"{labels.parent}/tree{note['image_id']}.png",
                map(round, note["bbox"]),
            )
            bgr, note["category_id"] = cv2.imread(path), 2
            cv2.circle(bgr, (x + w // 2, y + h // 2), w // 2, (160, 40, 70), -1)
            cv2.imwrite(path, bgr)
        labels.write_text(json.dumps(coco))
    assert "2 classes (apple, plum)" in run("train", "two", "--out", "run", *SMALL).err
    detector = ["--arch", "centernet-edge", "--steps", 200]
    crops_with_context = ["--size", "192x128", "--crop", 128, "--batch", 3]
    result = run("train", "two", "--out", "run", *detector, *crops_with_context, "--json").record
    assert min(result["ap50 apple"], result["ap50 plum"]) > 0.8
    assert open_model("run").card.credit == open_model("apple").card.credit
    assert Path("run/validation/precision-recall.png").exists()
    found = run("count", "two/val/tree100.png", "-m", "run", "--json").record
    assert len(found["boxes"]) == found["count"]
    assert set(found["classes"]) == {"apple", "plum"}
    assert run("export", "run", "--images", "two/val").status == 0


def test_weights_of_another_network_are_refused(run, orchard):
    ran = run("train", orchard, "--out", "run", "--arch", "centernet", "--from", "apple")
    assert "do not fit" in ran.err


def test_box_targets_decode_to_their_boxes(orchard):
    settings = TrainingSettings(size=(192, 128), crop=64)
    source = crops_of(split([orchard]).train, settings)
    centre, size = np.array([[21.3, 38.9]]), np.array([[30.0, 18.0]])
    crop = Crop(np.zeros((64, 64, 3)), centre, size, size.max(1), np.array(["b"]), 0.0)
    targets = BoxObjective(source, settings, ["a", "b"]).targets(crop)
    assert np.argwhere(targets.heat == 1).tolist() == [[1, 9, 5]]
    assert targets.box_weights.sum() == pytest.approx(1)
    for y, x in np.argwhere(targets.box_weights[0]):
        assert 4 * (targets.boxes[:2, y, x] + [x + 0.5, y + 0.5]) == pytest.approx(centre[0])
        assert source.usual_size_px * np.exp(targets.boxes[2:, y, x]) == pytest.approx(size[0])


def test_the_matcher_learns_from_stills(run, orchard):
    matcher = ["--arch", "matcher", "--steps", 200, "--batch", 24]
    assert run("train", orchard, "--out", "run", *matcher, "--json").record["pair_f1"] > 0.6
    assert run("bench", "run", "--frames", 1, "--warmup", 1, "--json").record["input"] == [94, 94]


def test_the_matcher_takes_identities_and_the_papers_recipe(run):
    write_sequence(Path("pass"), DemoRow(), frames=slice(None, None, 6))
    ran = run(
        "train", "pass", "--out", "run", "--arch", "matcher", "--recipe", "paper", "--steps", 3
    )
    assert ran.status == 0
    training = open_model("run").card.training
    assert (training["objects"], training["settings"]["batch"]) == (40, 16)


def test_small_objects_are_enlarged_for_training_and_counting_alike(run, orchard):
    flags = "--size", "96x64", "--crop", 64, "--batch", 4, "--steps", 1
    metrics = run(
        "train", orchard, "--out", "small", *flags, "--classes", "fruit=*", "--json"
    ).record
    card = open_model("small").card
    assert (card.zoom, card.classes, card.usual_size_px) == (2, ["fruit"], pytest.approx(16, abs=1))
    assert metrics["map"] > 0.7
    assert run("eval", orchard, "-m", "small", "--json").record == metrics


def test_the_window_of_open_photos_visits_them_all_and_stays_small(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(crops, "read_photo", lambda path: opened.append(path) or dots([], (64, 64)))
    samples = [LabelledPhoto(Path(str(n)), (64, 64), np.zeros((0, 2))) for n in range(100)]
    source = crops_of(samples, TrainingSettings(size=(64, 64), crop=64, batch=8))
    for step in range(110):
        source.batch(step)
    assert (len(set(opened)), len(source._photos)) == (pytest.approx(100, abs=3), 25)
    assert len(opened) < 2 * 110


@pytest.mark.parametrize("degrees", [0, 30, 90, 135])
def test_motion_blur_runs_along_its_direction_and_keeps_the_centre(degrees):
    dot = np.zeros((21, 21), np.float32)
    dot[10, 10] = 1
    moments = cv2.moments(smeared(dot, 7, degrees))
    assert [moments[name] for name in ("m00", "m10", "m01")] == pytest.approx([1, 10, 10])
    turn = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"])) / 2
    assert np.sin(np.radians(turn - degrees)) == pytest.approx(0, abs=0.05)
    assert moments["mu20"] + moments["mu02"] == pytest.approx(7**2 / 12, rel=0.1)


@pytest.mark.parametrize(("start", "kept"), [("--from=apple", True), ("--no-pretrained", False)])
def test_a_learnt_first_layer_is_kept_and_a_random_one_learns(run, orchard, start, kept):
    assert run("train", orchard, "--out", "run", "--steps", 2, *SMALL[:-1], start).status == 0
    saved = safetensors.torch.load_file("run/checkpoint.safetensors")
    name = "trunk.backbone.0.0.weight"
    assert torch.equal(saved[f"network/{name}"], saved[f"averaged/{name}"]) == kept
