"""The manual's commands and programs, run as written, on stand-ins for the user's files."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

from benchmarks.programs import PROJECT
from benchmarks.simulated_block import SimulatedBlock
from edgecount.cli.main import app, main
from edgecount.demo.orchard import draw_scene
from edgecount.runtime.model import SHIPPED
from tests.toys import save_toy, write_coco

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
SHORTENED = {
    "train": "--steps 2 --batch 2 --crop 64 --size 192x128",
    "bench": "--frames 3 --warmup 1",
}
# They need a unit, a cluster, a download or root. Other tests have stand-ins for those.
ONLY_PARSED = re.compile(r"^sudo|^torchrun|csi://|--scheduler|edgecount serve|models/\S+\.toml")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line.replace("/etc/edgecount", "deploy"), comments=True)
        starts = [i for i, word in enumerate(words[:-1], 1) if Path(word).name == "edgecount"]
        if starts:
            yield line, words[starts[-1] :]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    home = tmp_path_factory.mktemp("manual")
    for name in ("export", "calibration", "deploy", "models"):
        shutil.copytree(PROJECT / name, home / name)
    shutil.copytree(SHIPPED / "apple", home / "my-model")
    save_toy(home / "better")
    for name in ("my-labels", "flowers"):
        write_coco(home / name, range(8))
    for name, first in (("new-photos", 20), ("apples-ripe/train", 30), ("apples-green/train", 40)):
        (home / name).mkdir(parents=True)
        for seed in range(first, first + 7):
            scene = draw_scene(seed, (512, 384), 80, 7).bgr
            cv2.imwrite(str(home / f"{name}/{seed}.jpg"), scene)
    for name in ("apples-ripe", "apples-green"):
        shutil.copytree(home / name, home / "photos" / name)
    for seed, name in enumerate(("row4", "row5")):
        (home / name).mkdir()
        wall = draw_scene(seed, (1200, 576)).bgr
        video = cv2.VideoWriter(
            str(home / f"{name}.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 5, (1024, 576)
        )
        for x in range(0, 160, 40):
            video.write(frame := np.ascontiguousarray(wall[:, x : x + 1024]))
            cv2.imwrite(str(home / f"{name}/{x}.jpg"), frame)
        video.release()
    shutil.copy(home / "row4.mp4", home / "row.mp4")
    shutil.copy(home / "row4/0.jpg", home / "tree.jpg")
    (home / "det.txt").write_text("1,-1,100,100,30,30,0.9\n")
    for seed, name in enumerate(("monday", "tuesday", "fruit", "bloom")):
        SimulatedBlock(3, 40).drive(home / f"{name}.sqlite", seed=seed)
    with pytest.raises(SystemExit):
        main(["bench", f"{home}/better", "--frames", "3", "--save", f"{home}/south.json"])
    return home


def count_by_hand(path):
    path.write_text(path.read_text().replace(",,", ",300,"))


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.stem)
def test_its_commands_run(run, stand_ins, page):
    shutil.copytree(stand_ins, Path(), dirs_exist_ok=True)
    for line, (name, *arguments) in commands(page):
        if ONLY_PARSED.search(line):
            group = typer.main.get_command(app).make_context("edgecount", [name])
            assert COMMANDS[name].make_context(name, arguments, group).params
            continue
        if "--hand-counts" in arguments:
            count_by_hand(Path(arguments[arguments.index("--hand-counts") + 1]))
        if name == "train":  # the stand-in is for pages that do not train their own
            shutil.rmtree("my-model", ignore_errors=True)
        arguments += SHORTENED.get(name, "").split()
        arguments += ["--soak", "1s", "--budget-ms", "1e6"] * ("--soak" in arguments)
        ran = run(name, *arguments)
        assert (ran.status, bool(ran.out)) == (0, True), f"{line}\n{ran.err}"


def test_the_python_pages_programs_count_as_the_commands_do(run, stand_ins):
    shutil.copytree(stand_ins, Path(), dirs_exist_ok=True)
    names = {}
    for program in blocks(PROJECT / "docs/python.md", "python"):
        exec(program, names)
    assert names["found"].count == run("count", "tree.jpg", "--json").record["count"] > 0
    assert names["total"] == run("scan", "row.mp4", "--json").record["count"] > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name if name else page).read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert anchor in ("", *anchors), f"{name}#{anchor}"
