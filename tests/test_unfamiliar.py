"""A model says when it is lost: in a photo, a scan, a report and the cab."""

import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from benchmarks.programs import until
from edgecount import api
from edgecount.export.graph import with_card
from edgecount.runtime.card import Familiar, Spread
from edgecount.runtime.familiarity import Impression, PassFamiliarity
from edgecount.runtime.graph_edit import GraphEdit
from edgecount.runtime.model import open_model, save_model
from edgecount.synthetic.surveyed_block import SimulatedBlock
from tests.running_unit import unit
from tests.surveys import write_clip
from tests.toys import dots


def knowing(toy, grey):
    """The toy, with a picture's mean colour as its appearance, and that grey as the usual one."""
    model = open_model(toy)
    edit = GraphEdit(onnx.load_from_string(model.read("fp32")))
    edit.nodes += [
        helper.make_node("ReduceMean", ["planes", "readout_axes"], ["colour"], keepdims=0),
        helper.make_node("Concat", ["colour", "colour"], ["appearance"], axis=0),
    ]
    appearance = helper.make_tensor_value_info("appearance", TensorProto.FLOAT, [2, 3])
    spread = Spread(mean=[grey] * 3, deviation=[25] * 3, limit=1.5)
    card = model.card.model_copy(update={"familiar": Familiar(fruit=spread, foliage=spread)})
    graph = with_card(edit.finish(outputs=[*edit.outputs, appearance]), card)
    return save_model(Path(f"knows-{grey}"), card, {"fp32": graph}).folder


def test_each_photo_says_so_with_the_way_forward(run, toy):
    home = dots([(40, 40), (100, 90), (200, 150)])
    cv2.imwrite("home.png", home)
    cv2.imwrite("away.png", home - 60)
    model = knowing(toy, 114)
    records = run("count", "home.png", "away.png", "-m", model, "--json").records
    assert [(one["count"], one["unfamiliar"]) for one in records] == [(3, False), (3, True)]
    ran = run("count", "home.png", "away.png", "-m", model)
    assert (ran.out.count("(unfamiliar)"), "away.png (unfamiliar)" in ran.out) == (1, True)
    assert "1 photo(s) are unlike" in ran.err
    assert "edgecount train" in ran.err


def test_the_statistics_travel_in_a_lone_graph_and_through_an_export(run, toy):
    cv2.imwrite("home.png", dots([(40, 40)]))
    model = open_model(knowing(toy, 0))
    assert run("export", model.folder, "--fp16", "--out", "half").status == 0
    for given in (model.path("fp32"), open_model("half").path("fp16")):
        assert run("count", "home.png", "-m", given, "--json").record["unfamiliar"] is True


def test_a_model_with_no_statistics_does_not_claim_to_know(run, toy):
    cv2.imwrite("home.png", dots([(40, 40)]))
    clip = write_clip(Path("row.avi"), range(0, 100, 10))
    assert api.count("home.png", model=toy)[0].unfamiliar is None
    assert api.scan(clip, model=toy, out="s.db")[0].unfamiliar is None
    assert api.report("s.db").unfamiliar is None


@pytest.mark.parametrize(("grey", "is_lost"), [(114, False), (0, True)])
def test_a_scan_says_so_and_its_report_is_not_presented_as_sound(run, toy, grey, is_lost):
    clip = write_clip(Path("row.avi"), range(0, 600, 10))
    for _ in ("scanned", "found in the survey"):
        ran = run("scan", clip, "-m", knowing(toy, grey), "--out", "s.db", "--json")
        assert (ran.record["unfamiliar"], "may be far out" in ran.err) == (is_lost, is_lost)
    record = run("report", "s.db", "--out", "r", "--json").record
    assert record["unfamiliar"] is is_lost
    assert ("row.avi (100%)" in " ".join(record["warnings"])) is is_lost
    assert ("Do not rely on this count" in Path("r/report.html").read_text()) is is_lost
    assert run("report", "s.db", "--out", "r").out.startswith("Do not rely") is is_lost


def test_a_short_unfamiliar_part_is_named_but_does_not_condemn_the_block():
    SimulatedBlock(4, 40).drive(Path("s.db"))
    with closing(sqlite3.connect("s.db")) as survey, survey:
        survey.execute("UPDATE looks SET unfamiliar = frame % 10 = 0")
    result = api.report("s.db")
    assert (result.unfamiliar, "unlike those" in result.warnings[0]) == (False, True)


@pytest.mark.parametrize(("grey", "is_lost"), [(114, False), (0, True)])
def test_the_cab_page_is_told(toy, grey, is_lost):
    with unit(knowing(toy, grey)) as (service, _):
        status = until(lambda: (now := service.status())["cameras"][0]["frames"] > 2 and now)
    assert status["cameras"][0]["unfamiliar"] is is_lost
    assert any("unfamiliar to the model" in text for text in status["warnings"]) is is_lost


def test_a_headland_or_one_odd_frame_does_not_condemn_a_pass():
    familiarity = PassFamiliarity()
    for value, objects, frames in [(3, 0, 200), (0.6, 60, 100), (2, 60, 1), (0.6, 60, 100)]:
        recent = [familiarity.add(value, objects) for _ in range(frames)]
    assert (max(recent) < 1, familiarity.unfamiliar) == (True, False)


def test_where_nothing_is_found_the_foliage_is_judged():
    spread = Spread(mean=[0], deviation=[1], limit=2)
    familiar, odd_fruit = Familiar(fruit=spread, foliage=spread), np.array([[5.0], [1.0]])
    assert Impression(odd_fruit, 0, 1).strangeness(familiar) == 0.5
    assert Impression(odd_fruit, 50, 1).strangeness(familiar) > 2


def test_a_model_that_hesitates_is_lost_sooner():
    spread = Spread(mean=[0], deviation=[1], limit=2)
    familiar, usual = Familiar(fruit=spread, foliage=spread), np.ones((2, 1))
    lost = [Impression(usual, 50, many).strangeness(familiar) > 1 for many in (1.3, 3)]
    assert lost == [False, True]
