"""PouchDB replicating to CouchDB, which the sync benchmark is measured beside."""

import json
import os
import shutil
import subprocess
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from tests.benchmarks.meter import ByteMeter
from tests.support.postgres import free_port

SCRIPT = Path(__file__).with_name("pouchdb.js")
ADMIN = "admin:benchmark"


def find_couchdb() -> str | None:
    return shutil.which(os.environ.get("COUCHDB", "couchdb"))


def missing() -> str | None:
    """Say what has to be installed for the comparison, if anything."""
    if not find_couchdb():
        return "CouchDB is not on PATH: install it, or set COUCHDB to its bin/couchdb"
    probe = ["node", "--eval", "require('pouchdb')"]
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        return "PouchDB is missing: npm install pouchdb@9, and set NODE_PATH to that node_modules"
    return None


@contextmanager
def couchdb(folder: Path):
    """Run a single node with its default durability, and give its URL."""
    program, port = Path(find_couchdb()).resolve(), free_port()
    etc = program.parent.parent / "etc"
    user, password = ADMIN.split(":")
    (folder / "local.ini").write_text(
        f"[couchdb]\nsingle_node = true\ndatabase_dir = {folder}\nview_index_dir = {folder}\n"
        f"[smoosh]\nstate_dir = {folder}\n[chttpd]\nport = {port}\nbind_address = 127.0.0.1\n"
        f"[admins]\n{user} = {password}\n[log]\nlevel = none\n"
    )
    # A node without a name starts no port mapper, which would outlive the benchmark.
    flags = (etc / "vm.args").read_text().splitlines()
    (folder / "vm.args").write_text("\n".join(f for f in flags if not f.startswith("-name")))
    env = {
        **os.environ,
        "COUCHDB_ARGS_FILE": str(folder / "vm.args"),
        "COUCHDB_INI_FILES": f"{etc / 'default.ini'} {folder / 'local.ini'}",
    }
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([program], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while not _is_up(url):
                if process.poll() is not None:
                    raise RuntimeError("CouchDB did not start")
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


def replicate(folder: Path, sessions: list[list[dict]], batch_sizes: list[int]):
    """Yield ("push" or "pull", batch size, seconds, bytes) for each batch size."""
    folder.mkdir()
    documents = [
        {"_id": uuid.uuid4().hex, "session": f"session-{n}", "at": time.time(), **message}
        for n, messages in enumerate(sessions)
        for message in messages
    ]
    (folder / "documents.json").write_text(json.dumps(documents))
    _pouchdb("fill", folder / "source", folder / "documents.json")
    with couchdb(folder) as url, closing(ByteMeter(url)) as meter:
        for size in batch_sizes:
            remote = f"{meter.url.replace('//', f'//{ADMIN}@')}/batch{size}"
            for step, local in (("push", "source"), ("pull", f"fresh{size}")):
                result = _pouchdb(step, folder / local, remote, size)
                assert result["documents"] == len(documents)
                yield step, size, result["seconds"], meter.take()


def _is_up(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/_up", trust_env=False).is_success
    return False


def _pouchdb(*arguments):
    return json.loads(subprocess.check_output(["node", SCRIPT, *map(str, arguments)]))
