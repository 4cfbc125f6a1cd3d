"""Files as they were first written. Never write these again: add a folder for a new format."""

import shutil
from pathlib import Path

import pytest
import torch

from edgecount import Counter
from edgecount.export.int8.ranges import Ranges
from edgecount.modelling.training.checkpoint import Checkpoint, TrainingState
from tests.toys import dots

STORED = Path(__file__).parent / "data/format-1"


@pytest.fixture(autouse=True)
def _copies(_offline_and_apart):
    shutil.copytree(STORED, Path(), dirs_exist_ok=True)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_model_counts_and_exports_again(run, precision):
    with Counter.load("model", precision=precision) as counter:
        assert counter(dots([(40, 40), (100, 90), (200, 150)])).count == 3
    assert run("export", "model", f"--{precision}", "--json").record["gate"]["passed"]


def test_int8_ranges():
    ranges = Ranges.parse(Path("ranges.json").read_bytes())
    assert (ranges.tensors["cells"].limit, ranges.fp16_layers) == (32, ["mixed"])


def test_a_checkpoint_resumes():
    network = torch.nn.Linear(2, 1)
    adam, path = torch.optim.AdamW(network.parameters()), Path("checkpoint.safetensors")
    checkpoint = Checkpoint(path, {"seed": 0}, {"network": network}, {"adam": adam})
    assert checkpoint.load(path.read_bytes()).steps == 1
    assert network.weight.tolist() == [[2, 3]]
    assert adam.state[network.weight]["step"] == 1


def test_an_interrupted_survey_is_finished_and_reports(run):
    assert 0 < run("report", "survey.sqlite", "--json").record["count"] < 60
    ran = run("scan", "row", "--detections", "det.txt", "--out", "survey.sqlite", "--json")
    assert (ran.record["count"], "is begun again" in ran.err) == (60, True)
    assert run("report", "survey.sqlite", "--json").record["count"] == 60


def test_a_bench_result_compares(run):
    first, _ = run("bench", "--against", "bench.json", "--against", "bench.json", "--json").records
    assert (first["model"], first["frames"]) == ("toy", 5)


def test_a_models_engine_still_runs_and_is_kept_beside_a_new_one(run, trt, fake_cuda):
    def ran():
        with Counter.load("model-with-engine") as counter:
            return counter.backend.rung, counter(dots([(40, 40), (100, 90)])).count

    assert ran() == ("fp16", 2)
    fake_cuda.sms = 16
    assert run("export", "model-with-engine").status == 0
    fake_cuda.sms = 8
    assert ran() == ("fp16", 2)


def test_a_model_of_format_2_passes_on_its_references(run, trt):
    model = STORED.with_name("format-2") / "model"
    engine = run("export", model, "--out", "out", "--json").record["gate"]["checks"][-1]
    assert (engine["frames"], engine["count"]) == (2, 60)
    with Counter.load(model) as counter:
        assert counter.backend.rung == "fp16_by_flag"


def test_a_checkpoint_from_before_a_layer_existed_keeps_each_weights_momentum():
    """Format 1's edge networks had no foliage vote, and optimisers know weights by their place."""

    def checkpoint_of(*names):
        network = torch.nn.ModuleDict({name: torch.nn.Linear(1, 1) for name in names})
        adam = torch.optim.AdamW(network.parameters())
        return Checkpoint(Path("run.safetensors"), {}, {"network": network}, {"adam": adam})

    old, new = checkpoint_of("trunk", "head"), checkpoint_of("trunk", "foliage", "head")
    old.modules["network"]["head"](torch.tensor([7.0])).backward()
    old.optimisers["adam"].step()
    old.save(TrainingState())
    new.load(old.path.read_bytes())
    network, state = new.modules["network"], new.optimisers["adam"].state
    assert state[network["head"].weight]["exp_avg"].item() == pytest.approx(0.7)
    assert network["foliage"].weight not in state
    assert network["head"].weight.equal(old.modules["network"]["head"].weight)
