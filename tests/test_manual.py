"""The manual's commands and programs, run as written, on stand-ins for the user's files."""

import functools
import re
import shlex
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.programs import PROJECT
from edgecount import api
from edgecount.api.command import command
from edgecount.cli.main import main
from edgecount.common.errors import EdgecountError
from edgecount.runtime.model import SHIPPED
from edgecount.synthetic.orchard import draw_scene
from edgecount.synthetic.surveyed_block import SimulatedBlock
from edgecount.unit.bench.result import load_results
from tests.toys import save_toy, write_coco

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
SHORTENED = {
    "train": "--steps 2 --batch 2 --crop 64 --size 192x128",
    "bench": "--frames 3 --warmup 1",
}
# They need a unit, a cluster, a download or root, so only their arguments are checked here.
ONLY_CHECKED = re.compile(r"^sudo|^torchrun|csi://|--scheduler|edgecount serve|models/\S+\.toml")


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
    for seed, name in enumerate(("row4", "row5", "row6")):
        (home / name).mkdir()
        wall = draw_scene(seed, (1700, 576)).bgr
        video = cv2.VideoWriter(
            str(home / f"{name}.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 5, (1024, 576)
        )
        for x in range(0, 660, 130):
            video.write(frame := np.ascontiguousarray(wall[:, x : x + 1024]))
            cv2.imwrite(str(home / f"{name}/{x}.jpg"), frame)
        video.release()
    shutil.copy(home / "row4.mp4", home / "row.mp4")
    (home / "videos").mkdir()
    for row in (4, 5, 6):
        shutil.copy(home / f"row{row}.mp4", home / "videos")
    (home / "hand-counts.csv").write_text("row,count\n4,100\n5,110\n6,120\n")
    passes = "".join(f"row{row}.mp4,{row},east,out,3\n" for row in (4, 5, 6))
    (home / "passes.csv").write_text(f"file,row,side,direction,length\n{passes}")
    shutil.copy(home / "row4/0.jpg", home / "tree.jpg")
    (home / "det.txt").write_text("1,-1,100,100,30,30,0.9\n")
    for seed, name in enumerate(("monday", "tuesday", "fruit", "bloom")):
        SimulatedBlock(3, 40).drive(home / f"{name}.sqlite", seed=seed)
    with pytest.raises(SystemExit):
        main(["bench", f"{home}/better", "--frames", "3", "--save", f"{home}/south.json"])
    return home


def count_by_hand(path):
    header, *lines = path.read_text().replace(",,", ",300,").splitlines()
    path.write_text("\n".join([f"{header},confirmed", *(f"{line},yes" for line in lines)]))


def check_arguments(run, name, arguments):
    """Runs the command as far as the body of its function, past the checks of each argument."""
    real = getattr(api, "evaluate" if name == "eval" else name)

    @functools.wraps(real.__wrapped__)
    def body(**_):
        raise EdgecountError("the arguments are sound")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys.modules[real.__module__], real.__name__, command(body))
        return run(name, *arguments).err


def test_that_check_can_fail(run):
    assert "are sound" in check_arguments(run, "serve", ["--port", "80"])
    for wrong in (["--port", "70000"], ["--prot", "80"]):
        assert "are sound" not in check_arguments(run, "serve", wrong)


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.stem)
def test_its_commands_run(run, stand_ins, page):
    shutil.copytree(stand_ins, Path(), dirs_exist_ok=True)
    for line, (name, *arguments) in commands(page):
        if ONLY_CHECKED.search(line):
            assert "are sound" in check_arguments(run, name, arguments), line
            continue
        if "--hand-counts" in arguments:
            count_by_hand(Path(arguments[arguments.index("--hand-counts") + 1]))
        if name == "train":  # the stand-in is for pages that do not train their own
            shutil.rmtree("my-model", ignore_errors=True)
        arguments += SHORTENED.get(name, "").split()
        arguments += ["--soak", "1s"] * ("--soak" in arguments)
        arguments += ["--save", "timed.json"] * ("--budget-ms" in arguments)
        ran, status = run(name, *arguments), 0
        if "--budget-ms" in arguments:  # whichever way this machine's timing falls
            (timed,) = load_results(Path("timed.json"))
            status = int(timed.worst_p99_ms > float(arguments[arguments.index("--budget-ms") + 1]))
        assert (ran.status, bool(ran.out)) == (status, True), f"{line}\n{ran.err}"


def run_programs(page):
    names = {}
    for program in blocks(page, "python"):
        exec(program, names)
    return names


def test_the_python_pages_programs_count_as_the_commands_do(run, stand_ins):
    shutil.copytree(stand_ins, Path(), dirs_exist_ok=True)
    names = run_programs(PROJECT / "docs/python.md")
    assert names["found"].count == run("count", "tree.jpg", "--json").record["count"] > 0
    assert names["total"] == run("scan", "row.mp4", "--json").record["count"] > 0
    assert names["report"].yield_["fruit"]["total"] == pytest.approx(330)


def test_the_programs_of_the_first_releases_python_page_still_run(run, stand_ins):
    shutil.copytree(stand_ins, Path(), dirs_exist_ok=True)
    names = run_programs(PROJECT / "tests/data/format-1/python.md")
    assert names["found"].count == run("count", "tree.jpg", "--json").record["count"]
    assert names["total"] == len(names["fruit"]) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name if name else page).read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert anchor in ("", *anchors), f"{name}#{anchor}"
