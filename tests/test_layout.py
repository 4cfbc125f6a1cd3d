"""The rules of docs/architecture.md that import-linter and ruff cannot hold."""

import ast
import re
from pathlib import Path

import pytest

from benchmarks.programs import PROJECT

SOURCE = {path: ast.parse(path.read_text()) for path in (PROJECT / "edgecount").rglob("*.py")}
LONGEST_COMMAND_LINES = 40


def nodes(kind, folder=""):
    for path, tree in SOURCE.items():
        if path.is_relative_to(PROJECT / "edgecount" / folder):
            yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


@pytest.mark.parametrize("folder", ["cli", "api"])
def test_no_command_or_its_function_is_long(folder):
    lengths = {
        f"{path.stem}.{node.name}": node.end_lineno - node.body[0].end_lineno
        for path, node in nodes(ast.FunctionDef, folder)
    }
    assert len(lengths) > 20
    assert {name: n for name, n in lengths.items() if n > LONGEST_COMMAND_LINES} == {}


def test_a_scan_is_put_together_in_one_place():
    calls = [path.name for path, node in nodes(ast.Call) if ast.unparse(node.func) == "Scan"]
    assert calls == ["one_pass.py"]


def test_a_class_name_has_one_meaning():
    names = [node.name for _, node in nodes(ast.ClassDef) if not node.name.startswith("_")]
    assert sorted({name for name in names if names.count(name) > 1}) == []


def test_no_test_module_imports_another():
    modules = list(PROJECT.glob("tests/**/*.py"))
    assert len(modules) > 20
    assert [
        path.name
        for path in modules
        if re.search(r"import.* test_|tests\.test_", path.read_text()) and path != Path(__file__)
    ] == []
