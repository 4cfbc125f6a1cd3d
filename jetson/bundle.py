"""Makes an offline bundle for a USB stick, on any machine with a network.

    python3 jetson/bundle.py OUT [--jetpack 6 7] [--python 3.11]

pip evaluates markers for the machine that it runs on, even with --platform. So this reads each
wheel's requirements again for the Jetson, and asks for what pip has left out.
"""

import argparse
import email
import hashlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

_PROJECT = Path(__file__).resolve().parents[1]
_PYTHON_OF_JETPACK = {6: "3.10", 7: "3.12"}
_GLIBC_MINORS = {"3.10": 35, "3.11": 36, "3.12": 39}  # Ubuntu 22.04, Debian 12 and Ubuntu 24.04
_FOR_CUDA_12, _FOR_CUDA_13 = (
    ["cuda-python==12.6.2.post1"],
    ["cuda-bindings==13.0.*", "cuda-bindings==13.2.*"],
)


def _pip(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def unmet(wheels: list[Path], python: str, machine: str) -> Iterator[str]:
    """What these wheels require on that machine, and none of them gives."""
    there = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "platform_machine": machine,
        "platform_system": "Linux",
        "platform_release": "5.15.148-tegra",
        "sys_platform": "linux",
        "os_name": "posix",
        "extra": "",
    }
    versions = dict(parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            name = min((n for n in archive.namelist() if n.endswith("-info/METADATA")), key=len)
            lines = email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
        for need in map(Requirement, lines):
            version = versions.get(canonicalize_name(need.name))
            applies = need.marker is None or need.marker.evaluate(there)
            if applies and not (version and need.specifier.contains(version, prereleases=True)):
                yield f"{need.name}{need.specifier}"


def _download(python: str, bindings: str, folder: Path) -> None:
    """Adds to the folder all that a unit with that Python and those CUDA bindings needs."""
    glibc = _GLIBC_MINORS[python]
    tags = [f"manylinux_2_{minor}" for minor in range(17, glibc + 1)] + ["manylinux2014"]
    wanted = {"pip", bindings}  # pip, since a fresh flash may have none
    while True:
        with tempfile.TemporaryDirectory() as fetched:
            _pip(
                "download",
                *("--dest", fetched, "--only-binary=:all:", "--python-version", python),
                *(f"--platform={tag}_aarch64" for tag in tags),
                *("-r", _PROJECT / "jetson/requirements.txt"),
                *("-c", _PROJECT / "jetson/constraints.txt"),
                *wanted,
            )
            missing = set(unmet(sorted(Path(fetched).iterdir()), python, "aarch64"))
            if not missing:
                shutil.copytree(fetched, folder, dirs_exist_ok=True)
                folder.chmod(0o755)
                return
        if missing <= wanted:
            sys.exit(f"error: pip does not fetch {', '.join(missing)} for Python {python}.")
        wanted |= missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--jetpack", type=int, nargs="*", choices=(6, 7))
    parser.add_argument(
        "--python",
        nargs="*",
        choices=_GLIBC_MINORS,
        default=(),
        help="for other 64-bit ARM systems",
    )
    given = parser.parse_args()
    usual = () if given.python else _PYTHON_OF_JETPACK
    jetpacks = usual if given.jetpack is None else given.jetpack
    pythons = {*given.python, *(_PYTHON_OF_JETPACK[jetpack] for jetpack in jetpacks)}
    if given.out.exists():
        sys.exit(f"error: {given.out} exists. Give a new folder.")
    given.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=given.out.parent) as scratch:
        bundle = Path(scratch, "bundle")
        for folder in ("jetson", "deploy"):
            shutil.copytree(
                _PROJECT / folder, bundle / folder, ignore=shutil.ignore_patterns("__*")
            )
        _pip("wheel", "--no-deps", "--wheel-dir", bundle, _PROJECT)  # the models are inside it
        for python in sorted(pythons):
            for bindings in _FOR_CUDA_13 if python == _PYTHON_OF_JETPACK[7] else _FOR_CUDA_12:
                _download(python, bindings, bundle / f"wheels/python{python}")
        files = sorted(path for path in bundle.rglob("*") if path.is_file())
        sums = (
            f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.relative_to(bundle).as_posix()}\n"
            for f in files
        )
        (bundle / "SHA256SUMS").write_bytes("".join(sums).encode())
        bundle.rename(given.out)
    print(
        f"Copy {given.out} to the unit, and run there: sudo bash {given.out.name}/jetson/install.sh"
    )


if __name__ == "__main__":
    main()
