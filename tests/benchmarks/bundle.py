"""Uses dist/satchel in a bare Debian root, and times its first answer against this environment's.

Run it as root, on a bundle that was built with `--model smollm2-135m`. See docs/bundle.md.
"""

import argparse
import json
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
import odfdo
import openpyxl
import pptx

from tests.documents import makers, scanner
from tests.support.sidecar import client_of, events

ROOT = Path(__file__).parents[2]
BUNDLE = ROOT / "dist" / "satchel"
RUNS = 7
NOBODY = 65534
FACT = "Inertia keeps a body moving at the same velocity."
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}


@dataclass
class Install:
    """A way to start Satchel, and the folder that it works in."""

    program: list
    folder: Path

    def command(self, *arguments):
        return [*self.program, "--home", "home", *arguments]

    def run(self, *arguments, typed=""):
        command = self.command(*arguments)
        done = subprocess.run(command, input=typed, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def started(self, *arguments, **pipes):
        command = self.command(*arguments)
        with subprocess.Popen(command, cwd=self.folder, **PIPES, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def serving(self, *arguments):
        with self.started(*arguments, stderr=subprocess.DEVNULL) as process:
            told = json.loads(process.stdout.readline())
            with client_of(told["url"], told["token"]) as api:
                yield process, api


@contextmanager
def in_root(root, *, network=True):
    """The bundle, run by a user who cannot write to it, with none of our environment."""
    with tempfile.TemporaryDirectory(dir=root / "tmp") as folder:
        shutil.chown(folder, NOBODY)
        inside = Path("/tmp", Path(folder).name)
        walls = [f"--root={root}", "--mount-proc", *([] if network else ["--net"])]
        user = [f"--setuid={NOBODY}", f"--setgid={NOBODY}", f"--wd={inside}"]
        program = ["env", "-i", f"HOME={inside}", "/opt/satchel/satchel"]
        yield Install(["unshare", *walls, *user, *program], Path(folder))


@contextmanager
def in_venv():
    satchel = Path(sys.executable).with_name("satchel")
    with tempfile.TemporaryDirectory() as folder:
        yield Install(["env", f"SATCHEL_MODELS_DIR={BUNDLE / 'models'}", satchel], Path(folder))


def reply(api, question, **session):
    api.post("/sessions", json={"id": "s", **session}).raise_for_status()
    asked = api.post("/sessions/s/messages", json={"content": question, "max_tokens": 12})
    *_, done = events(asked)
    return done["reply"]


def chat(install):
    said = install.run("chat", "--max-tokens=12", typed="What is the capital of France?\n")
    assert "Paris" in said, said


def serve(install):
    with install.serving("serve", "--port=0", "--exit-with-stdin") as (process, api):
        page = ROOT / "app/satchel/api/page"
        for asset in page.glob("static/**/*.*"):
            if asset.suffix != ".md":
                api.get(f"/{asset.relative_to(page).as_posix()}").raise_for_status()
        api.get("/openapi.json").raise_for_status()
        assert "Paris" in reply(api, "What is the capital of France?")["text"]
        schema = {
            "type": "object",
            "properties": {"city": {"const": "Paris"}},
            "required": ["city"],
        }
        text = {"format": {"type": "json_schema", "name": "city", "schema": schema}}
        asked = api.post("/v1/responses", json={"model": "auto", "input": "Where?", "text": text})
        (output,) = asked.raise_for_status().json()["output"]
        assert json.loads(output["content"][0]["text"])["city"] == "Paris"
        process.stdin.close()
        assert process.wait(60) == 0


def demo(install):
    with install.serving("demo", "--no-browser") as (_, api):
        taught = reply(api, "What is momentum?", topic="mechanics")
    assert (taught["backend"], bool(taught["citations"])) == ("proxy", True), taught


def server(install, *options):
    """Its workers are started through multiprocessing."""
    token = install.run("server", "add-user", "me", *options).strip()
    running = "server", "run", "--port=0", "--workers=2", *options
    with install.started(*running, stderr=subprocess.STDOUT) as process:
        url = re.search(r"http://[\d.]+:\d+", process.stdout.readline())[0]
        with client_of(url) as api:
            api.get("/")  # waits for a worker
        install.run("login", url, f"--token={token}")
        install.run("sync")


def readers(install):
    course = install.folder / "course"
    course.mkdir()
    text, slides, sheet = odfdo.Document("text"), pptx.Presentation(), openpyxl.Workbook()
    text.body.append(odfdo.Paragraph(FACT))
    text.save(course / "a.odt")
    slides.slides.add_slide(slides.slide_layouts[1]).placeholders[1].text = FACT
    slides.save(course / "a.pptx")
    sheet.active.append([FACT])
    sheet.save(course / "a.xlsx")
    cells = [nbformat.v4.new_markdown_cell(FACT)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), course / "a.ipynb")
    for name, content in {
        "a.docx": makers.docx(makers.paragraph(makers.run(FACT))),
        "a.epub": makers.epub({"one.xhtml": f"<p>{FACT}</p>"}),
        "a.html": f"<p>{FACT}</p>".encode(),
        "a.pdf": makers.pdf(makers.lines(FACT)),
        "a.srt": f"1\n00:00:01,000 --> 00:00:04,000\n{FACT}\n".encode(),
        "a.txt": f"{FACT} Déjà vu, près du café où l'élève révise.".encode("cp1252"),
    }.items():
        (course / name).write_bytes(content)
    report = install.run("topics", "add", "physics", "course", "--json")
    assert len(json.loads(report)["added"]) == len(list(course.iterdir())), report


def quiz(install):
    """Units of measure come from a library's data files."""
    install.run("topics", "add", "physics", "--sample")
    (install.folder / "a.csv").write_text("Question,Answer\nHow far is it?,1500 m\n")
    install.run("quiz", "add", "physics", "a.csv")
    said = install.run("quiz", "physics", typed="1.5 km\n")
    assert "Correct" in said, said


def mcp(install):
    client = {"name": "check", "version": "1"}
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
    with install.started("mcp") as process:
        call = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(call), file=process.stdin, flush=True)
        assert "result" in json.loads(process.stdout.readline())


def lock(install):
    *setting, satchel = install.program
    locked = Install([*setting, "SATCHEL_PASSPHRASE=eight horses", satchel], install.folder)
    locked.run("memory", "remember", FACT)
    locked.run("lock")
    assert FACT in locked.run("memory", "recall", "inertia")


def ocr(install):
    scanner.slip(FACT).save(install.folder / "a.png")
    install.run("topics", "add", "physics", "a.png", "--no-wait")
    assert "Inertia keeps" in install.run("topics", "show", "physics", "--text")


def quantiser(install):
    """As `satchel_models.files.quantisation` starts it, through `sys.executable`."""
    (model,) = (BUNDLE / "models").glob("*.gguf")
    shutil.copy(model, install.folder / "in")
    module = "-P", "-m", "satchel_models.files.quantisation"
    subprocess.run([*install.program, *module, "in", "out"], check=True)
    assert 0 < (install.folder / "out").stat().st_size < model.stat().st_size


def first_answer(place):
    """Seconds by the clock and of CPU, from a new home to the end of a short reply."""
    with place as install:
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        install.run("ask", "What is the capital of France?", "--max-tokens=8", "--temperature=0")
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def megabytes(folder):
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="from: debootstrap --variant=minbase")
    root = parser.parse_args().root.resolve()
    tools = [name for name in ("python", "gcc", "clang") if any(root.glob(f"usr/bin/{name}*"))]
    if tools or not (root / "etc/debian_version").exists():
        sys.exit(f"{root} is no bare Debian root. Make one with debootstrap --variant=minbase.")
    shutil.rmtree(root / "opt/satchel", ignore_errors=True)
    shutil.copytree(BUNDLE, root / "opt/satchel", symlinks=True)

    scans = [ocr] if (BUNDLE / "_internal/rapidocr").exists() else []
    for check in (chat, serve, demo, server, readers, quiz, mcp, lock, quantiser, *scans):
        with in_root(root, network=check in (serve, demo, server)) as install:
            check(install)
        print(check.__name__, "works", flush=True)

    model = megabytes(BUNDLE / "models")
    print(f"Size: {megabytes(BUNDLE) - model:.0f} MB, and {model:.0f} MB of models")
    runs = [
        (*first_answer(in_root(root, network=False)), *first_answer(in_venv())) for _ in range(RUNS)
    ]
    wall, cpu, venv_wall, venv_cpu = map(statistics.median, zip(*runs, strict=True))
    print(f"First answer: {wall:.2f} s against {venv_wall:.2f} s, {wall / venv_wall:.2f}x")
    print(f"Its CPU time: {cpu:.2f} s against {venv_cpu:.2f} s, {cpu / venv_cpu:.2f}x")


if __name__ == "__main__":
    main()
