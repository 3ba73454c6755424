"""Pins a release: `python -m tests.release.record COMMIT`.

All that is recorded comes from that commit's code. Run it when the release is made, since listing
the surface takes `internals.py` and `tests/support` as they now are.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.release import reading, story
from tests.release.processes import Driver, isolated, make_home, server_in
from tests.release.releases import HERE, ROOT, Release, Source
from tests.support.provider import MockProvider

LINE_WIDTH = 600


def record(revision, scratch):
    commit = _output(["git", "rev-parse", f"{revision}^{{commit}}"]).strip()
    source = Source.extract(commit, scratch / "source")
    version = source.project["project"]["version"]
    folder = HERE / f"v{version.replace('.', '_')}"
    if (folder / "expected.json").exists():
        sys.exit(f"Version {version} is pinned already, and what a release stored never changes.")
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").touch()

    env = os.environ | isolated(scratch) | source.env
    env["PYTHONPATH"] += os.pathsep + str(ROOT)
    _write(folder / "surface.txt", _output([sys.executable, "-m", "tests.release.surface"], env))
    addresses = story.write(source, scratch / "stored", scratch)
    _pack(scratch / "stored", folder / "stored.tar.xz", private=[scratch, ROOT, sys.prefix])
    _write(folder / "release.json", json.dumps({"commit": commit, **addresses}, indent=2) + "\n")
    expected = reading.plain(_read_back(Release(folder), source, scratch / "copy"))
    _write(folder / "expected.json", _folded(expected) + "\n")


def _read_back(release, source, copy):
    found = {}
    with MockProvider() as provider, Driver(copy, source) as old:
        server = server_in(copy / "server", env=source.env)
        release.unpack(copy, server.url, provider.base_url)
        found["server"] = reading.server_listings(old, server.db)
        with server, old.open(copy / "home") as app:
            found |= {"home": reading.contents(app), "unsent": reading.unsent(app)}
            found["snapshot"] = reading.memory(app.memory.snapshot())
            assert app.sync.now().pending == 0
            app.login(server.url, story.token_of("teacher"))
            found["further account"] = reading.contents(app)
            with old.open(make_home(copy / "fresh")) as fresh:
                fresh.login(server.url, story.token_of("learner"))
                fresh.sync.now()
                found["pulled"] = reading.contents(fresh)
        with old.open(copy / "crashed") as app:
            found["crashed"] = reading.threads(app)
        with old.open(make_home(copy / "imported")) as app:
            found["import report"] = app.data.import_(copy / "export.jsonl")
            found["imported"] = reading.after_import(reading.plain(reading.contents(app)))
        with old.open(make_home(copy / "facts")) as app:
            app.memory.import_((copy / "memory.jsonl").read_bytes())
            records = app.memory.export(history=True)
            found["imported memory"] = [reading.Record(**each) for each in records]
        old.check_imports()
    return found


def _pack(stored, target, private):
    """With no owner's name, and no path of the machine that recorded it."""

    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(target, "w:xz", preset=9) as archive:
        for path in sorted(filter(Path.is_file, stored.rglob("*"))):
            assert not any(os.fsencode(each) in path.read_bytes() for each in private), path
            archive.add(path, path.relative_to(stored), filter=anonymous)


def _folded(value, indent=""):
    """JSON with a small record on one line."""
    line, deeper = json.dumps(value), indent + " "
    if len(line) <= LINE_WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        parts = [_folded(each, deeper) for each in value]
    else:
        parts = [f"{json.dumps(key)}: {_folded(each, deeper)}" for key, each in value.items()]
    return f"{line[0]}\n" + ",\n".join(deeper + part for part in parts) + f"\n{indent}{line[-1]}"


def _output(command, env=None):
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")
    return sys.exit(done.stderr) if done.returncode else done.stdout


def _write(path, text):
    path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        record(sys.argv[1], Path(temporary))
