import os
import shutil
import subprocess

import pytest

from benchmarks.programs import SYSTEM_PYTHON


def needs(*programs, modules=()):
    """CI installs them all, so there a missing one is a failure."""
    missing = [name for name in programs if not shutil.which(name)]
    for name in modules:
        if subprocess.run(f"{SYSTEM_PYTHON} -c 'import {name}'", shell=True).returncode:
            missing.append(name)
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {missing}: see .ci/run")
