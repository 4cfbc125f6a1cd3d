"""Every TensorRT name in the source exists in the Python bindings of 10.3 to 11.4, and of RTX."""

import ast
import inspect
import json
from pathlib import Path

import edgecount
from edgecount.export import builder

NAMES = json.loads((Path(__file__).parent / "data/tensorrt-api-names.json").read_text())
VERSIONS = {"10.3", "10.13", "10.16", "11.4", "rtx-1.7"}
PACKAGE = Path(edgecount.__file__).parent
SOURCES = [PACKAGE / "export/builder.py", *PACKAGE.glob("runtime/backends/trt*.py")]
CLASS_OF_VARIABLE = {
    "trt": "",
    "builder": "Builder.",
    "config": "IBuilderConfig.",
    "network": "INetworkDefinition.",
    "parser": "OnnxParser.",
    "layer": "ILayer.",
    "cache": "ITimingCache.",
    "runtime": "Runtime.",
    "engine": "ICudaEngine.",
    "context": "IExecutionContext.",
} | {name.split(".")[0]: name.split(".")[0] + "." for name in NAMES if "." in name}


def names_used(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
            owner = getattr(node.value, "id", getattr(node.value, "attr", "")).lstrip("_")
            if owner in CLASS_OF_VARIABLE:
                yield CLASS_OF_VARIABLE[owner] + node.attr


def missing(names):
    return {name for name in names if set(NAMES.get(name, ())) != VERSIONS}


def test_every_name_is_in_every_version():
    used = {name for path in SOURCES for name in names_used(path.read_text())}
    assert used >= {"IExecutionContext.execute_async_v3", "ITimingCache.serialize", "nptype"}
    for_version_10 = set(names_used(inspect.getsource(builder._set_version_10_flags)))
    # The list has no members of LayerType. REDUCE is in the bindings' source and in RTX.
    assert missing(used) == missing(for_version_10)
    assert all(set(NAMES[name]) >= {"10.3", "10.13", "10.16"} for name in for_version_10)


def test_the_check_catches_names_that_came_or_went():
    source = "config.set_flag(trt.BuilderFlag.FP16); self._engine.num_bindings"
    assert missing(names_used(source)) == {"BuilderFlag.FP16", "ICudaEngine.num_bindings"}
