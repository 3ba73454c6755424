"""The walk-through for a school, typed as it is written, on a network that only this test has."""

import csv
import io
import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from satchel import Satchel
from satchel.cli import main
from satchel.client import finder
from satchel.hub import discovery
from tests.models.llama.tiny import write_tiny
from tests.support.homes import cloud, command, configure, holds
from tests.support.namespaces import Computer, two_computers
from tests.support.provider import MockProvider
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "classroom.md"
MODEL = "HuggingFaceTB--SmolLM2-135M-Instruct.gguf"
TEXTBOOK = """
# The unit of force
The SI unit of force is the newton, which is named after Isaac Newton.
# Mass and acceleration
Under the same push, a trolley of more mass has less acceleration.
"""
QUESTION, OWN_WORDS = "Could a walrus be pushed?", "there is more stuff to get going"
TYPED = {
    ("Ana", "chat"): f"{QUESTION}\n",
    ("Ana", "quiz"): f"newton\n{OWN_WORDS}\nquit\n",
    ("Ben", "quiz"): "kilopascal\nquit\n",
    ("Cai", "quiz"): "joule\nquit\n",
}


class Room:
    """Runs a person's commands on their laptop, and keeps what each printed."""

    def __init__(self, stack, computers, monkeypatch, capsys):
        self.stack, self.computers = stack, computers
        self.patch, self.capsys = monkeypatch, capsys
        self.placeholders, self.printed = {}, {}

    def enter(self, example):
        heading, *lines = example.splitlines()
        person, laptop = re.fullmatch(r"# (\w+), on the (\w+)\S* laptop", heading).groups()
        self.patch.setenv("SATCHEL_HOME", str(Path(laptop).absolute()))
        self.patch.setenv("SATCHEL_MODELS_DIR", str(Path(f"{laptop}-models").absolute()))
        self.patch.setenv("SATCHEL_PASSPHRASE", f"The words of {person}")
        with self.computers[laptop].inside():
            for line in lines:
                self.printed[person, line.removeprefix("satchel ")] = self._run(person, line)

    def _run(self, person, line):
        typed, _, file = line.partition(" > ")
        program, *words = (self.placeholders.get(word, word) for word in shlex.split(typed))
        assert program == "satchel"
        if words == ["hub"]:
            return self._start_hub()
        keys = TYPED.get((person, words[0]), "").encode()
        self.patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(keys)))
        status, (out, err) = main(words), self.capsys.readouterr()
        assert status == 0, f"{line}: {err}"
        if words[:2] in (["hub", "invite"], ["server", "kit"]):
            self.placeholders[f"{words[2].upper()}-CODE"] = out.strip()
        if "--pending" in words:
            self.placeholders["ANSWER-ID"] = out.split()[0]
        if file:
            Path(file).write_text(out, "utf-8")
        return out + err

    def _start_hub(self):
        hub = subprocess.Popen(command(os.environ["SATCHEL_HOME"], "hub"), stdout=subprocess.PIPE)
        self.stack.enter_context(hub)
        self.stack.callback(hub.kill)
        return hub.stdout.readline().decode()


@pytest.fixture
def room(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finder, "announced_hubs", discovery.announced_hubs)
    for folder in ("textbook", "stick", "teacher-models"):
        Path(folder).mkdir()
    Path("textbook/forces.md").write_text(TEXTBOOK)
    Path("questions.gift").write_text(*blocks(PAGE, "gift"))
    write_tiny(Path("teacher-models", MODEL), "llama")  # in place of the download
    with two_computers() as (teacher, shared), ExitStack() as stack:
        teacher.take_address("10.15.0.1")
        shared.take_address("10.15.0.2")
        stack.callback(os.close, (offline := Computer()).handle)
        offline.ip("link set lo up")
        with teacher.inside():  # the tiny model would never finish a reply
            configure(Path("teacher"), cloud=cloud(stack.enter_context(MockProvider())))
        computers = {"teacher": teacher, "shared": shared, "offline": offline}
        yield Room(stack, computers, monkeypatch, capsys)


def test_a_school_gets_from_an_empty_room_to_its_first_report(room):
    for example in blocks(PAGE, "sh"):
        room.enter(example)
    printed = room.printed

    assert "Hello from the provider." in printed["Ana", "chat --topic physics"]
    assert Path("shared-models", MODEL).exists()
    assert Path("offline-models", MODEL).exists()
    with Path("physics.csv").open(encoding="utf-8-sig") as file:
        report = {row["learner"]: row for row in csv.DictReader(file)}
    assert {
        name: (row["shared"], row["attempts"], row["pending"]) for name, row in report.items()
    } == {
        "ana": ("yes", "1", "1"),
        "ben": ("no", "", ""),
        "cai": ("yes", "1", "0"),
    }
    assert OWN_WORDS in printed["Lee", "topics answers physics --pending"]
    assert "ben" not in printed["Lee", "server users"]
    assert re.search(r"^ana +learner +1 +- ", printed["Lee", "server users"], re.MULTILINE)
    assert holds(Path("shared"), QUESTION) == holds(Path("teacher"), "kilopascal") == []

    with Satchel("shared", passphrase="The words of Ana", background=False) as ana:
        assert [each.verdict for each in ana.progress.attempts("physics")] == ["correct"] * 2
        assert (len(ana.sessions.list()), ana.topics.list()) == (1, [])
    with Satchel("offline", background=False) as cai:
        assert cai.status().pending == 0
