"""The functions of `edgecount.api` do what the commands do."""

import inspect
import json
import pickle
import re
from pathlib import Path

import cv2
import pytest
import typer

from edgecount import EdgecountError, IncompleteError, UsageError, api
from edgecount.cli.main import app
from edgecount.runtime.model import open_model
from tests.surveys import write_clip
from tests.toys import dots

COMMANDS = typer.main.get_command(app).commands
ONLY_OF_COMMANDS = {"as_json", "config"}
ONLY_OF_FUNCTIONS = {"progress", "on_result", "on_error", "on_check", "keep_results"}
TIMES = ("ms_per_frame", "matching_ms_per_frame")


def function_of(name):
    return getattr(api, "evaluate" if name == "eval" else name)


def assert_is(result, record):
    """Each key that the command prints is an attribute with that value."""
    for key in record.keys() - TIMES:
        assert json.loads(json.dumps(getattr(result, key))) == record[key], key


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_has_its_commands_flags_and_defaults(name):
    flags = {one.name: one for one in COMMANDS[name].params if one.name not in ONLY_OF_COMMANDS}
    keywords = inspect.signature(function_of(name)).parameters
    assert flags.keys() == keywords.keys() - ONLY_OF_FUNCTIONS
    for keyword, flag in flags.items():
        assert keyword.rstrip("_").replace("_", "-") == flag.opts[0].lstrip("-").replace("_", "-")
        assert keywords[keyword].default == (
            inspect.Parameter.empty if flag.required else flag.default
        )


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_says_what_each_argument_means(name):
    function = function_of(name)
    described = re.findall(r"^    (\w+): ", inspect.getdoc(function), re.MULTILINE)
    assert described == list(inspect.signature(function).parameters)


def test_count(run, toy):
    cv2.imwrite("tree.png", dots([(40, 40), (100, 90)]))
    (result,) = api.count("tree.png", model=toy, out="marked")
    assert (result.count, result.boxes) == (2, None)
    assert_is(result, run("count", "tree.png", "-m", toy, "--out", "marked", "--json").record)


def test_scan_and_report(run, toy):
    clips = [write_clip(f"row{x}.avi", range(x, x + 800, 40)) for x in (0, 2000)]
    shares = []
    results = api.scan(
        iter(clips), model=toy, out="s.db", progress=lambda share, _: shares.append(share)
    )
    assert (shares == sorted(shares), shares[-1]) == (True, 1)
    for result, record in zip(
        results, run("scan", *clips, "-m", toy, "--json").records, strict=True
    ):
        assert_is(result, record)
    report = api.report(["s.db"], out="r", stretch=5)
    assert report.count == sum(result.count for result in results) > 0
    assert_is(report, run("report", "s.db", "--out", "r", "--stretch", 5, "--json").record)


def test_evaluate_and_inspect(run, orchard):
    assert_is(api.evaluate(orchard), run("eval", orchard, "--json").record)
    assert_is(
        api.inspect(orchard, out="s.jpg"),
        run("inspect", orchard, "--out", "s.jpg", "--json").record,
    )


def test_export_and_bench(run, toy):
    result = api.export(toy, fp16=True)
    assert result.as_json() == run("export", toy, "--fp16", "--json").record
    assert (result.precision, result.gate.passed) == ("fp16", True)
    (timed,) = api.bench(toy, frames=4, warmup=1)
    assert timed.as_json().keys() == run("bench", toy, "--frames", 3, "--json").record.keys()
    assert timed.frames == 4


def test_train_starts_from_the_shipped_model_as_the_command_does(orchard):
    scores = api.train(orchard, "model", steps=1, batch=2, crop=64, size="192x128")
    assert open_model("model").card.training["settings"]["start"] == "apple"
    assert scores.images == 4


def test_a_source_that_fails_is_never_just_missing_from_the_results(toy):
    clip = write_clip("row.avi", range(0, 200, 40))
    with pytest.raises(IncompleteError, match="1 more failed") as raised:
        api.scan(["gone.mp4", clip, "lost.mp4"], model=toy)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.source, [one.source for one in error.results]) == ("gone.mp4", [clip])
    errors = []
    assert api.count(["gone.jpg"], model=toy, on_error=errors.append) == []
    assert (errors[0].source, errors[0].problem) == ("gone.jpg", "No such file or directory.")


@pytest.mark.parametrize(
    ("call", "source"),
    [
        (lambda: api.report("gone.db"), "gone.db"),
        (lambda: api.report("junk.txt"), "junk.txt"),
        (lambda: api.count("a.jpg", model="junk.txt"), "junk.txt"),
        (lambda: api.evaluate("junk.txt"), "junk.txt"),
        (lambda: api.export("gone"), "gone"),
        (lambda: api.bench(against="junk.txt"), "junk.txt"),
        (lambda: api.scan(demo=True, mask="gone.png"), "gone.png"),
    ],
)
def test_an_error_carries_its_source(call, source):
    Path("junk.txt").write_text("junk")
    with pytest.raises(EdgecountError) as raised:
        call()
    assert raised.value.source == source
    assert str(raised.value) == f"{source}: {raised.value.problem}"


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"zoom": 99}, "--zoom is 99. It must be less than or equal to 16"),
        ({"zoom": float("nan")}, "--zoom is nan"),
        ({"method": "sort"}, "It must be 'memory', 'pairwise' or 'best-match'"),
        ({"distance": [1, -2]}, "--distance is -2. It must be greater than 0"),
        ({"side": "up"}, "--side must be left or right"),
        ({"gps": "log.nmea"}, "--gps needs --out"),
    ],
)
def test_a_function_refuses_what_its_command_would(keywords, cause):
    with pytest.raises(UsageError, match=cause):
        api.scan(demo=True, **keywords)
