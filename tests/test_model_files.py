import json
from pathlib import Path

import pytest

from edgecount import Counter, EdgecountError
from edgecount.runtime.model import open_model, save_model
from tests.toys import toy_network


def test_a_power_cut_at_any_rename_leaves_the_old_model(toy, monkeypatch):
    old, rename = open_model(toy), Path.replace
    graph = old.read("fp32")
    for survived in range(3):
        left = [survived]

        def replace(path, target, left=left):
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt
            rename(path, target)

        monkeypatch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            save_model(toy, old.card, {"fp32": b"new", "fp16": b"newer"})
        assert open_model(toy).read("fp32") == graph
        assert not list(toy.glob(".*"))


def test_one_flipped_bit_is_noticed(toy):
    path = open_model(toy).path("fp32")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(EdgecountError, match="damaged"):
        Counter.load(toy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "Upgrade edgecount"),
        ({"readout": {"threshold": -1}}, "readout.threshold"),
        ({"files": {}}, "does not list its files"),
        ({"files": {"fp32": {"name": "../x", "sha256": "0" * 64}}}, "files.fp32.name"),
        ({"input_wh": [64, 64]}, "input size"),
    ],
)
def test_a_wrong_card_names_the_cause(toy, change, cause):
    card = toy / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(EdgecountError, match=cause):
        Counter.load(toy)


def test_what_is_not_a_model_names_the_cause():
    Path("plain.onnx").write_bytes(toy_network().SerializeToString())
    Path("text.onnx").write_text("not a graph")
    causes = {"plain.onnx": "no edgecount card", "text.onnx": "not an ONNX", "plum": "shipped name"}
    for name, cause in causes.items():
        with pytest.raises(EdgecountError, match=cause):
            open_model(name)


def test_a_folder_with_a_shipped_models_name_is_not_passed_over(toy):
    toy.rename("apple")
    with pytest.raises(EdgecountError, match=r"Write \./apple"):
        open_model("apple")
    assert open_model("./apple").card.name == "toy"
