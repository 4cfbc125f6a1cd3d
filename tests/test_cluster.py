"""Many processes on loopback: Dask for counting, and torchrun for training."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import cv2
import pytest
import safetensors.numpy
from distributed import Client

from benchmarks.programs import free_port, listening, running, until
from tests.fakes.camera import view_at
from tests.surveys import rows

QUIET = {"stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module")
def cluster():
    address, dask = f"tcp://127.0.0.1:{(port := free_port())}", (sys.executable, "-m", "dask")
    local = "--host", "127.0.0.1", "--no-dashboard"
    with ExitStack() as owned:
        owned.enter_context(
            running(
                *dask,
                "scheduler",
                "--port",
                port,
                *local,
                "--dashboard-address",
                "127.0.0.1:0",
                **QUIET,
            )
        )
        until(lambda: listening(port))

        def worker():
            flags = *local, "--dashboard-address", "127.0.0.1:0", "--nthreads", 1, "--no-nanny"
            return owned.enter_context(running(*dask, "worker", address, *flags, cwd="/", **QUIET))

        worker()
        yield address, worker


@pytest.fixture
def season():
    for row in range(3):
        Path(f"row{row}").mkdir()
        for x in range(0, 600, 30):
            cv2.imwrite(f"row{row}/{x}.png", view_at(900 * row + x))
    return "row0", "row1", "row2"


def test_counts_are_one_processs_and_a_rerun_skips_what_is_finished(run, toy, cluster, season):
    Path("row1/bad.png").write_text("cut off")
    command = "count", *season, "-m", toy, "--json"
    alone, spread = run(*command), run(*command, "--scheduler", cluster[0])
    assert (spread.status, spread.records) == (1, alone.records)
    assert "error: row1/bad.png: not a JPEG" in spread.err
    cv2.imwrite("row0/0.png", view_at(3000))
    again = run(*command, "--scheduler", cluster[0])
    assert (again.records, "59 file(s) were finished" in again.err) == (run(*command).records, True)


def test_scans_and_their_survey_are_one_processs(run, toy, cluster, season):
    command, spread = ("scan", *season, "-m", toy, "--json"), ("--scheduler", cluster[0])
    counts = [
        record["count"] for record in run(*command, "--out", "alone.db", "--csv", "a.csv").records
    ]
    assert [
        record["count"] for record in run(*command, *spread, "--csv", "b.csv").records
    ] == counts
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    for _ in range(2):
        assert [
            record["count"] for record in run(*command, *spread, "--out", "s.db").records
        ] == counts
        for query in ("* FROM fruit", "* FROM keyframes", "source, frames FROM passes"):
            assert rows(f"SELECT {query}") == rows(f"SELECT {query}", "alone.db")


def test_a_lost_worker_loses_nothing(run, toy, cluster, season):
    address, victim = cluster[0], cluster[1]()
    with Client(address, set_as_default=False) as watcher:
        watcher.wait_for_workers(2, 60)
        killer = threading.Thread(
            target=lambda: until(lambda: all(watcher.processing().values())) and victim.kill()
        )
        killer.start()
        command = "count", *season, "-m", toy, "--json", "--zoom", 6
        assert run(*command, "--scheduler", address).records == run(*command).records
        killer.join()
    assert victim.wait(10) == -9


def test_no_scheduler_is_an_error(run, toy, season, monkeypatch):
    monkeypatch.setattr("edgecount.scanning.cluster.client._CONNECT_S", 0.3)
    ran = run("count", "row0", "-m", toy, "--scheduler", f"127.0.0.1:{free_port()}")
    assert (ran.status, "no Dask scheduler" in ran.err) == (1, True)


def test_torchrun_trains_one_model_and_resumes_what_one_process_began(run, orchard):
    flags = f"train {orchard} --size 192x128 --crop 64 --batch 2 --json".split()
    for out, steps in (("team", 2), ("alone", 4)):
        assert run(*flags, "--out", out, "--steps", steps).status == 0
    launcher = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1"
    launcher += f" --master-port {free_port()}"
    command = [
        sys.executable,
        *launcher.split(),
        "-m",
        "edgecount",
        *flags,
        "--out",
        "team",
        "--steps",
        "4",
    ]
    ran = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert json.loads(ran.stdout)["images"] == 4, ran.stderr
    assert (ran.stderr.count("2 processes"), ran.stderr.count("Resuming at step 2")) == (1, 1)
    assert json.loads(Path("team/card.json").read_text())["training"]["steps"] == 4
    assert "data:image/jpeg" in Path("team/results.html").read_text()
    team, alone = (
        safetensors.numpy.load_file(f"{out}/checkpoint.safetensors") for out in ("team", "alone")
    )
    assert (team["network/head.weight"] != alone["network/head.weight"]).any()
