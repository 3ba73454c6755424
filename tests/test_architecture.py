"""The rules of docs/architecture.md that the import contract cannot state."""

import ast
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
SATCHEL = ROOT / "app" / "satchel"
TREES = {
    file: ast.parse(file.read_text("utf-8"))
    for folder in ("app", "sync", "models")
    for file in (ROOT / folder).rglob("*.py")
}
FACES = {"api", "cli", "demo", "mcp"}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.name, None) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, each.name) for each in node.names)


def test_no_two_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_package_has_its_folder_of_tests():
    packages = {file.parent.name for file in SATCHEL.glob("*/__init__.py")}
    assert packages <= {file.parent.name for file in ROOT.glob("tests/*/test_*.py")}


def test_only_a_face_reaches_names_through_the_top_of_the_package():
    """The import contract sees no floor in `from satchel import Satchel`."""
    for file, tree in TREES.items():
        if SATCHEL in file.parent.parents and file.relative_to(SATCHEL).parts[0] not in FACES:
            names = {name for module, name in imports(tree) if module == "satchel"}
            assert all(name and (SATCHEL / name).is_dir() for name in names), file


def test_sql_stands_only_in_each_packages_queries():
    statement = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE FROM) ")
    builders = {"select", "insert", "update", "delete"}
    holders = {
        file.relative_to(SATCHEL).as_posix()
        for file, tree in TREES.items()
        if SATCHEL in file.parents and "migrations" not in file.parts
        if statement.search(file.read_text("utf-8")) or builders & {n for _, n in imports(tree)}
    }
    assert {file for file in holders if not re.search(r"queries[./]", file)} == {
        "base/databases.py"
    }


def test_whatever_is_imported_is_declared():
    def plain(name):
        return re.split(r"[^\w.-]", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        project["optional-dependencies"][name]
        for name in ("local", "vectors", "ocr", "lock", "postgres")
    ]
    declared = {plain(each) for group in (project["dependencies"], *extras) for each in group}
    providers = packages_distributions()
    modules = {module.partition(".")[0] for tree in TREES.values() for module, _ in imports(tree)}
    foreign = modules - sys.stdlib_module_names - {"satchel", "satchel_sync", "satchel_models"}
    assert {each for each in foreign if not declared & {*map(plain, providers[each])}} == set()
