"""Schemathesis, seeded, against both servers: no request earns a server error."""

import os
import subprocess
import sys

from tests.support.server import ServerProcess, upstream_config
from tests.support.sidecar import TOKEN

EXAMPLES = os.environ.get("SATCHEL_FUZZ_EXAMPLES", "10")

# Names that exist, so that requests get past the 404.
KNOWN = """
[parameters]
"path.id" = "s"
"path.topic" = "m"
"""

# A long poll that does as it is asked would count as a timeout.
NO_WAITING = """
[parameters]
"body.seconds" = 0
"""


def fuzz(url, token, folder, *arguments):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *arguments]
    command += ["--header", f"Authorization: Bearer {token}", "--checks", "not_a_server_error"]
    command += ["--phases", "coverage,fuzzing", "--seed", "1", "--max-examples", EXAMPLES]
    command += ["--generation-database", "none", "--suppress-health-check", "all"]
    env = os.environ | {"NO_PROXY": "127.0.0.1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr


def test_the_local_api(api, app, tmp_path):
    app.topics.add_sample("m")
    app.session("s").send("Hello?")
    (tmp_path / "schemathesis.toml").write_text(KNOWN)
    # The first never ends, the second would call made-up addresses, and the rest would leave the
    # others nothing to work on.
    left_out = ["follow_events", "sign_in", "delete_session", "remove_topic"]
    left_out += ["join_hub", "locate_hub"]  # they would call made-up addresses too
    left_out += ["lock_store"]  # then `close_store` would shut the others out
    fuzz(api.base_url, TOKEN, tmp_path, *(f"--exclude-operation-id={name}" for name in left_out))


def test_the_server(provider, tmp_path):
    with ServerProcess(tmp_path / "server", config=upstream_config(provider)) as server:
        (tmp_path / "schemathesis.toml").write_text(NO_WAITING)
        fuzz(server.url, server.add_user("me"), tmp_path)
        assert "Traceback" not in server.log
