import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tomli

from benchmarks.programs import PROJECT
from edgecount.runtime.device.jetson import cuda_bindings
from jetson import bundle
from tests.needs import needs


def install(root, source=PROJECT, *flags):
    command = "bash", source / "jetson/install.sh", "--root", root, *flags
    return subprocess.run(command, capture_output=True, text=True)


def test_the_units_requirements_are_the_projects():
    project = tomli.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = {
        r for r in project["dependencies"] + extras["field"] + extras["report"] if ";" not in r
    }
    lines = (PROJECT / "jetson/requirements.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} == wanted


def test_the_bundle_reads_markers_for_the_jetson_and_not_this_machine():
    needed = ['old; python_version < "3.11"', 'arm; platform_machine == "aarch64"', "a>=1"]
    with zipfile.ZipFile("a-1.0-py3-none-any.whl", "w") as wheel:
        lines = [f"Requires-Dist: {need}\n" for need in [*needed, 'docs; extra == "docs"']]
        wheel.writestr("a-1.0.dist-info/METADATA", "".join(lines))
    wheels = list(Path().glob("*.whl"))
    assert set(bundle.unmet(wheels, "3.10", "aarch64")) == {"old", "arm"}
    assert set(bundle.unmet(wheels, "3.12", "aarch64")) == {"arm"}


def test_the_scripts_pass_shellcheck():
    needs("shellcheck")
    scripts = "jetson/install.sh", "scripts/test", "scripts/gpu", ".ci/run"
    subprocess.run(["shellcheck", "-S", "warning", *scripts], cwd=PROJECT, check=True)


def test_systemd_accepts_the_service(installed):
    needs("systemd-analyze")
    units = sorted(PROJECT.glob("deploy/edgecount*"))
    for unit in units:
        Path(unit.name).write_text(unit.read_text().replace("=/opt/", f"={installed}/opt/"))
    command = "systemd-analyze", "verify", *(f"./{unit.name}" for unit in units)
    ran = subprocess.run(command, capture_output=True)
    assert (ran.returncode, b"edgecount" in ran.stderr) == (0, False), ran.stderr


@pytest.mark.parametrize(
    ("release", "cause"),
    [
        ("", "not a Jetson"),
        ("35 (release), REVISION: 4.1", "too old"),
        ("44 (release), REVISION: 1.0", "nvidia-jetpack"),
    ],
)
def test_what_a_fresh_flash_lacks_is_named_before_anything_changes(tmp_path, release, cause):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text(f"# R{release}, GCID: 1\n")
    ran = install(tmp_path)
    assert (ran.returncode, cause in ran.stderr, os.listdir(tmp_path)) == (1, True, ["etc"])


def test_the_installer_passes_on_an_import_error_with_its_package(tmp_path):
    needs(modules=["cv2"])
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 1\n")
    Path("tensorrt.py").write_text("raise ImportError('libnvdla_compiler.so: cannot open')")
    said = install(tmp_path).stderr
    assert "libnvdla_compiler.so: cannot open" in said
    assert "apt install nvidia-l4t-dla-compiler" in said


@pytest.mark.usefixtures("on_jetson")
@pytest.mark.parametrize(("l4t", "cuda"), [(36, "12.6"), (38, "13.0"), (39, "13.2"), (44, "13.2")])
def test_the_installer_the_bundle_and_doctor_match_cudas_minor_version(tmp_path, l4t, cuda):
    (tmp_path / "root/etc/nv_tegra_release").write_text(f"# R{l4t} (release), REVISION: 4.0,")
    script = (PROJECT / "jetson/install.sh").read_text()
    function = re.search(r"^bindings_for\(\) .*?^}", script, re.M | re.S)[0]
    chosen = subprocess.check_output(
        ["bash", "-c", f"{function}; bindings_for {l4t}"], text=True
    ).strip()
    assert (chosen, f"=={cuda}." in chosen) == (cuda_bindings(), True)
    assert chosen in bundle._FOR_CUDA_12 + bundle._FOR_CUDA_13


def test_a_second_install_changes_nothing_and_a_bad_update_rolls_back(installed, tmp_path):
    current, config = installed / "opt/edgecount/current", installed / "etc/edgecount/unit.toml"
    config.write_text(settings := config.read_text() + "width = 1024\n")
    assert "already installed" in install(installed, PROJECT, "--cpu").stdout
    before, source = current.resolve(), tmp_path / "source"
    shutil.copytree(PROJECT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    next(source.glob("edgecount/pretrained/apple-boxes/fp32-*")).write_bytes(b"damaged")
    ran = install(installed, source, "--cpu")
    assert (ran.returncode, "The one before it" in ran.stderr) == (1, True)
    assert "is damaged" in ran.stdout
    assert (list(before.parent.iterdir()), current.resolve()) == ([before], before)
    assert config.read_text() == settings


def test_the_playbook_runs_twice_and_refuses_bad_settings(installed, tmp_path):
    playbook = Path(sys.executable).with_name("ansible-playbook")
    needs(playbook)
    parts = "edgecount", "jetson", "deploy"
    for part in parts:
        shutil.copytree(
            PROJECT / part, f"bundle/{part}", ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(PROJECT / "pyproject.toml", "bundle")
    Path("hosts").write_text(
        f"[units]\nhere ansible_connection=local ansible_python_interpreter={sys.executable}"
    )
    variables = {
        "ansible_become": False,
        "edgecount_root": str(installed),
        "edgecount_bundle": shutil.make_archive("bundle", "tar", tmp_path, "bundle"),
        "edgecount_config": str(tmp_path / "unit.toml"),
        "edgecount_install_flags": ["--cpu"],
    }

    def play(settings):
        Path("unit.toml").write_text(settings)
        command = (
            playbook,
            "-i",
            "hosts",
            PROJECT / "deploy/playbook.yml",
            "-e",
            json.dumps(variables),
        )
        said = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        return tuple(map(int, re.search(r"changed=(\d+).*failed=(\d+)", said.stdout).groups()))

    assert [play('camera = "csi://1"') for _ in range(2)] == [(1, 0), (0, 0)]
    assert play('camera = "csi://one"') == (0, 1)
    assert (installed / "etc/edgecount/unit.toml").read_text() == 'camera = "csi://1"'
