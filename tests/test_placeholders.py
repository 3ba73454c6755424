"""Early versions of Python 3.12 take a numbered placeholder for a named one, and warn."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
# After white space or an operator, so not a regular expression's "optional".
NUMBERED = re.compile(r"(?:^|[\s(,=<>|+])[?$:]\d")
SQL = re.compile(r"\b(?:SELECT|INSERT|UPDATE|DELETE|WHERE|VALUES|AND)\b")


def test_no_sql_has_a_numbered_placeholder():
    folders = [each for each in ROOT.iterdir() if each.is_dir() and each.name[0] != "."]
    sources = {file: file.read_text("utf-8") for each in folders for file in each.rglob("*.py")}
    found = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file, source in sources.items()
        if NUMBERED.search(source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if SQL.search(node.value) and NUMBERED.search(node.value)
    ]
    assert found == []
