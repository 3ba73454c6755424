"""What the command line needs on Windows. All but the last run on any system."""

import errno
import io
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from satchel import InvalidInput, Satchel
from satchel.cli import build_parser, main
from satchel.cli.arguments import expanded
from satchel.cli.output import is_closed_pipe, local_time
from satchel.cli.stdin import read_lines, read_token
from tests.support.homes import command

TEXT = "Δv → 速度 🚀 Á"

# As a DLL does when it loads, and a child process when it starts.
LOOK_WHILE_READING = """
import os, stat, subprocess, sys, threading
from satchel.cli.stdin import read_lines

reading, lines = threading.Event(), []
def read():
    for line in read_lines():
        lines.append(line)
        reading.set()
reader = threading.Thread(target=read)
reader.start()
reading.wait()
import numpy
inherited = subprocess.check_output([sys.executable, "-Sc", "print(len(open(0).read()))"])
print(stat.S_ISFIFO(os.fstat(0).st_mode), int(inherited), flush=True)
reader.join()
print(lines)
"""


@pytest.fixture
def pipe(monkeypatch):
    """Gives standard input these bytes, as a Western Windows would open it."""

    def fill(data):
        stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), "cp1252")
        monkeypatch.setattr("sys.stdin", stream)

    return fill


def test_a_thread_that_waits_for_input_holds_up_no_import_and_no_child():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", LOOK_WHILE_READING], **pipes) as child:
        child.stdin.write(b"first\n")
        assert child.stdout.readline().split() == [b"False", b"0"]
        said, _ = child.communicate(b"second\n")
    assert said.strip() == rb"['first\n', 'second\n']"


def test_a_pipe_gets_utf8_whatever_the_code_page(tmp_path, monkeypatch):
    with Satchel(tmp_path, background=False) as app:
        app.session("s").append("user", TEXT)
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n") for _ in range(2))
    monkeypatch.setattr("satchel.cli.report_warnings", lambda: None)
    monkeypatch.setattr("sys.stdout", out)
    monkeypatch.setattr("sys.stderr", err)
    for name in ("s", TEXT):
        main(["--home", str(tmp_path), "sessions", "show", name])
    for stream in (out, err):
        stream.flush()
        assert TEXT in stream.buffer.getvalue().decode()
        assert b"\r" not in stream.buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_piped_unicode_is_read_whatever_the_code_page(pipe, encoding):
    pipe(f"{TEXT}\r\n{TEXT}".encode(encoding))
    assert [line.rstrip("\r\n") for line in read_lines()] == [TEXT, TEXT]
    pipe("token\r\n".encode(encoding))
    assert read_token().strip() == "token"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("read", [lambda: list(read_lines()), read_token])
def test_a_line_that_is_not_utf8_is_refused_and_never_misread(pipe, read, encoding):
    pipe("café\n".encode(encoding))
    with pytest.raises(InvalidInput, match="not UTF-8"):
        read()


def test_a_closed_pipe_is_told_from_other_failures(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "what?.txt"))
    assert not is_closed_pipe(OSError(errno.ENOSPC, "No space left on device"))


@pytest.mark.parametrize("moment", [datetime.min, datetime(1969, 7, 20), datetime.max])  # noqa: DTZ001, DTZ901
def test_any_imported_time_can_be_shown(moment):
    assert local_time(moment.replace(tzinfo=UTC)) == moment.replace(tzinfo=UTC)


def test_wildcards_are_expanded_where_the_shell_leaves_them(tmp_path, monkeypatch):
    folder = tmp_path / "week [1]"
    folder.mkdir()
    notes = [str(folder / name) for name in ("a.md", "b.md")]
    for name in (*notes, "c.pdf"):
        (folder / name).touch()
    parser = build_parser()
    monkeypatch.setattr("sys.platform", "win32")
    assert parser.parse_args(["topics", "add", "t", str(folder / "*.md")]).paths == notes
    assert expanded(str(folder / "*.docx")) == [str(folder / "*.docx")]


@pytest.mark.skipif(os.name != "nt", reason="Only there does the null device pass for a terminal.")
def test_nobody_is_prompted_on_the_null_device(tmp_path):
    login = command(tmp_path, "login", "http://127.0.0.1:8700")
    ended = subprocess.run(login, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    assert (ended.returncode, b"A token is" in ended.stderr) == (1, True)
