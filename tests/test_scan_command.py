import csv
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.common.errors import EdgecountError
from edgecount.runtime.matcher import best_match, one_to_one
from edgecount.sources.mot import MotFile
from edgecount.sources.recordings import open_recording
from edgecount.synthetic.demo_row import DemoRow
from tests.toys import dots, write_sequence

GIVEN = ["--detections", "det/det.txt"]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    return write_sequence(tmp_path_factory.mktemp("row") / "pass", DemoRow(), slice(None, None, 4))


@pytest.fixture
def dotted_row():
    """40 dots pass the toy model in 12 pictures, whose names sort wrongly as text."""
    rng = np.random.default_rng(0)
    points = np.column_stack([np.arange(40) * 14.5 + 10, rng.permutation(40) % 10 * 17 + 15])
    Path("row").mkdir()
    for number in range(12):
        cv2.imwrite(f"row/frame{number}.png", dots(points - (32 * number, 0)))
    return "row"


def test_the_total_the_table_the_tracks_and_the_video_agree(run, drive):
    outputs = ["--csv", "fruit.csv", "--mot", "tracks.txt", "--video", "marked.mp4"]
    result = run("scan", drive, *GIVEN, *outputs, "--json").record
    assert (result["count"], result["frames"], result["breaks"]) == (120, 23, [])
    with open("fruit.csv") as file:
        listed = [float(row["id"]) for row in csv.DictReader(file)]
    assert listed == np.unique(MotFile(Path("tracks.txt")).identities).tolist()
    assert len(listed) == 120
    assert len(list(open_recording(Path("marked.mp4")).frames())) == 23


def test_a_folder_with_no_pictures_and_no_truth(run, drive):
    shutil.copytree(drive, "bare", ignore=shutil.ignore_patterns("img1", "gt"))
    assert run("scan", "bare", "--detections", "bare/det/det.txt", "--json").record["count"] == 120
    assert "--detections" in run("scan", "bare").err
    assert "compares pictures" in run("scan", "bare", *GIVEN, "--method", "pairwise").err
    assert run("scan", "bare", *GIVEN, "--video", "v.mp4", "--mot", "m.txt").status == 1
    assert [path.name for path in Path().iterdir()] == ["bare"]


def test_a_density_model_on_a_folder_or_its_wildcard(run, toy, dotted_row):
    for sources in ([dotted_row], sorted(Path(dotted_row).iterdir())):
        assert run("scan", *sources, "-m", toy, "--json").record["count"] == 40


def test_a_broken_picture_or_source_is_named_and_the_rest_counted(run, toy, dotted_row):
    Path("row/frame5.png").write_bytes(b"")
    ran = run("scan", "gone.mp4", dotted_row, "-m", toy, "--json")
    assert (ran.status, [record["count"] for record in ran.records]) == (1, [40])
    assert "gone.mp4: no such file" in ran.err
    assert "frame5.png" in ran.err


def test_pictures_of_two_sizes_are_refused(run, toy, dotted_row):
    cv2.imwrite("row/frame20.png", dots([], (192, 256)))
    assert "frame 13 is 192x256" in run("scan", dotted_row, "-m", toy).err


def test_no_output_replaces_an_input(run, drive):
    Path("row1.mp4").write_text("a recording")
    for output in (
        ["--video", "row1.mp4"],
        ["--mot", drive / "det/det.txt"],
        ["--csv", "row1.mp4"],
    ):
        assert run("scan", drive, *GIVEN, *output).status == 1
    assert Path("row1.mp4").read_text() == "a recording"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("99,-1,5,5,20,20,1", "run to frame 99"),
        ("1,-1,3000,5,20,20,1", "outside the 1024x768"),
        ("1,-1,5,5,20,20,87", "highest score is 87"),
        ("1,-1,5,5,20,20,0.1", "highest score is 0.1"),
        ("1,-1,0.5,0.5,0.1,0.1,1", "shares of the picture"),
    ],
)
def test_detections_that_do_not_fit_are_refused(run, drive, line, cause):
    Path("det.txt").write_text(line)
    ran = run("scan", drive, "--detections", "det.txt")
    assert (ran.status, ran.out) == (1, "")
    assert cause in ran.err


@pytest.mark.parametrize(
    "text",
    [
        "2,-1,1.5,2,10,20,1,-1,-1,-1\n1,-1,3,4,10,20,1,-1,-1,-1\n",
        "\ufeffRow 4\r\nframe;id;left;top;width;height\r\n"
        "1;-1;3;4;10;20\r\n;;;\r\n2;-1;1,5;2;10;20",
        'Frame ID,ID,Width,Height,Left,Top\n1,-1,10,20,3,4\n2,-1,10,20,"1,5",2',
        "Row 4, 12 May 2027\n1,-1,3,4,10,20\n2,-1,1.5,2,10,20",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y\n"
        "1,-1,3,4,10,20,1,9,9\n2,-1,1.5,2,10,20,1,9,9",
        "# made elsewhere\n1 -1 3 4 10 20 1\n\n2.0  -1 1.5 2 10 20 1\n",
    ],
)
def test_mot_files_as_people_save_them(text):
    Path("det.txt").write_bytes(text.encode())
    file = MotFile(Path("det.txt"))
    assert file.boxes_xyxy.tolist() == [[3, 4, 13, 24], [1.5, 2, 11.5, 22]]
    assert (file.rows(2), file.scores.tolist()) == (slice(1, 2), [1, 1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,-1,3,4,10,20,1", "Number frames from 1"),
        ("1,-1,3,4,10,20,1\n2,-1,3,4", "line 2"),
        ("1,-1,3,4,ten,20,1\n2,-1,3,4,10,20,1", "line 1"),
        ("1,-1,3,4,nan,20,1", "line 1"),
        ("1,-1,3,4,-10,20,1", "a box of -10"),
        ("frame,id,track id,left,top,width,height\n1,-1,7,3,4,10,20", "line 1"),
        ("frame,id,x1,y1,x2,y2\n1,-1,3,4,10,20", "line 1"),
        ("1,-1,3,4,10,20,1\n1,-1,1,263.4,4,10,20,1", "line 2: it has 8 values"),
    ],
)
def test_a_doubtful_mot_file_names_the_line(text, cause):
    Path("det.txt").write_text(text)
    with pytest.raises(EdgecountError, match=cause):
        MotFile(Path("det.txt"))


def test_the_two_decision_layers():
    similarity = np.array([[0.9, 0.8, 0.1], [0.7, 0.1, 0.2]])
    assert one_to_one(similarity, 0.5).tolist() == [1, 0, -1]
    assert best_match(similarity, 0.5).tolist() == [0, 0, -1]
    for decide in (one_to_one, best_match):
        assert decide(np.zeros((0, 2)), 0.5).tolist() == [-1, -1]


def test_the_papers_total_is_equation_1(run, drive):
    shutil.copytree(drive, "short", ignore=shutil.ignore_patterns("[4-9].jpg", "??.jpg", "*.ini"))
    lines = [
        line for line in (drive / "gt/gt.txt").read_text().split() if int(line.split(",")[0]) < 4
    ]
    for name in ("gt/gt.txt", "det/det.txt"):
        Path("short", name).write_text("\n".join(lines))
    (Path("short") / "seqinfo.ini").write_text("[Sequence]")
    scores = run("eval", "short", *GIVEN, "--method", "pairwise", "--json").record
    scan = run("scan", "short", *GIVEN, "--method", "pairwise", "--csv", "f.csv", "--json").record
    true_pairs = len(lines) - scores["objects"]
    matched = true_pairs * scores["pair_recall"] / scores["pair_precision"]
    assert (
        scan["count"] == len(lines) - round(matched) == len(Path("f.csv").read_text().split()) - 1
    )
    assert scores["pair_f1"] > 0.6  # drawn apples are much alike


def test_eval_on_sequences(run, drive):
    result = run("eval", drive.parent, *GIVEN, "--out", "report", "--json").record
    assert result.items() >= {"sequences": 1, "objects": 120, "pmae": 0, "r2": None}.items()
    assert result["pair_f1"] > 0.99
    assert Path("report/counts.png").exists()


@pytest.mark.parametrize("name", ["unmarked.mp4", "marked-trees.mp4"])
def test_a_recording_with_marked_in_its_name_is_kept(run, drive, name):
    Path(name).write_text("a recording")
    assert run("scan", drive, *GIVEN, "--video", name).status == 1
    assert Path(name).read_text() == "a recording"


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi"])
def test_a_video_that_the_disk_cuts_short_is_not_kept(drive, name):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)

    command = sys.executable, "-m", "edgecount", "scan", drive, *GIVEN, "--video", name
    ran = subprocess.run(command, preexec_fn=small_disk, capture_output=True, text=True)
    assert (ran.returncode, "disk full" in ran.stderr) == (1, True)
    assert not list(Path().iterdir())
