import inspect
import json
import re
from typing import get_type_hints

import satchel.memory
from satchel.base.catalogue import catalogue
from satchel.base.prompts import Prompts
from satchel.base.settings import Config
from satchel.cli import main


def test_the_command_line_stores_finds_and_moves_facts(app, capsys, tmp_path):
    def run(*args, status=0):
        assert main(["--home", str(app.home), "memory", *args]) == status
        return capsys.readouterr().out

    options = ["--entity", "Ana", "--link", "at:Acme", "--meta", "a=b=c", "--tag", "t"]
    assert "f1" in run("remember", "red \x1b[31m tea", *options, "--valid-from", "2020-01-01")
    assert "\x1b" not in run("show", "f1") + run("recall", "tea")
    assert json.loads(run("show", "1", "--json"))["metadata"] == {"a": "b=c"}
    assert run("recall", "tea", "--as-of", "2019-06-01") == ""
    (tmp_path / "dump").write_text(run("export"), encoding="utf-8")
    assert "facts: 1" in run("import", str(tmp_path / "dump"), "--db", "copy")
    assert "Ana -at-> Acme" in run("recall", "--entity", "acme", "--db", "copy")
    assert run("checkpoint") == run("generation")
    for refused in (["show", "9"], ["forget", "1", "--read-only"], ["stats", "--db", "typo"]):
        assert run(*refused, status=1) == ""


def test_the_settings_catalogue_has_every_table_and_prompt():
    listed = {(each.table, each.key): each for each in catalogue()}
    assert {table.removesuffix(".NAME") for table, _ in listed} == set(Config.model_fields)
    assert listed["prompts", "quiz"].default == Prompts().quiz
    assert listed["backends.NAME", "threads"].type == "integer from 1 to 512"
    assert listed["chat", "backends"].type == "array of string"


def test_every_type_that_a_verb_returns_is_exported():
    methods = (each for name, each in inspect.getmembers(satchel.memory.Memory) if name[0] != "_")
    hints = " ".join(repr(get_type_hints(each)["return"]) for each in methods)
    returned = set(re.findall(r"satchel\.[\w.]+\.(\w+)", hints))
    assert returned | {"Edge"} == set(satchel.memory.__all__)
