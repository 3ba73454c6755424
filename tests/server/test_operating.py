"""The server as its operator meets it: commands, settings, workers and metrics."""

import json
import subprocess
import sys
import time

import httpx
import pytest

from satchel.base.errors import ConfigError
from satchel.server.app import create_app
from satchel.server.settings import load_server_config
from satchel_models.errors import Unavailable
from satchel_models.remote import ProxyBackend
from tests.server.conftest import ENV, whoami
from tests.support.replies import ask
from tests.support.server import ServerProcess


def satchel_server(*arguments):
    command = [sys.executable, "-m", "satchel", "server", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def get(server, path, token="none"):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(server.url + path, headers=headers, trust_env=False, timeout=60)


def test_a_token_is_issued_used_reported_and_revoked_by_command(server, upstream):
    def run(*arguments):
        done = satchel_server(*arguments, "--db", server.db)
        assert done.returncode == 0, done.stderr
        return done.stdout

    [token] = run("add-user", "zoë", "--device", "laptop").splitlines()
    finish = ask(ProxyBackend(server.url, lambda: token)).finish

    [usage] = json.loads(run("usage", "zoë", "--json"))
    assert (usage["answered"], usage["prompt_tokens"]) == (1, finish.prompt_tokens)
    header, row = (line.split() for line in run("audit", "zoë").splitlines())
    assert dict(zip(header, row, strict=True))["outcome"] == "stop"
    [listed] = json.loads(run("tokens", "zoë", "--json"))
    assert listed["device"] == "laptop"
    run("revoke", listed["id"])
    assert whoami(server, token).status_code == 401


def test_health_and_openapi_need_no_token(server):
    assert get(server, "/healthz").status_code == 200
    assert {"/v1/proxy/chat", "/sync/v1/exchange"} <= set(
        get(server, "/openapi.json").json()["paths"]
    )


def test_metrics_take_their_own_token_and_name_no_account(server, upstream, user):
    ask(user.proxy(server))
    metrics = get(server, "/metrics", ENV["METRICS_TOKEN"]).text

    assert 'satchel_proxy_calls_total{outcome="stop"}' in metrics
    assert 'route="/v1/proxy/chat",status="200"' in metrics
    assert user.name not in metrics
    assert get(server, "/metrics", user.token).status_code == 401


def test_workers_share_their_metrics_and_do_not_outlive_a_killed_server(tmp_path):
    config = '[metrics]\ntoken_env = "METRICS_TOKEN"'
    env = ENV | {"TMPDIR": str(tmp_path)}
    with ServerProcess(tmp_path, config=config, workers=2, env=env) as server:
        token = server.add_user("learner")
        for _ in range(10):
            whoami(server, token)
        metrics = get(server, "/metrics", ENV["METRICS_TOKEN"]).text
        assert 'seconds_count{route="/sync/v1/whoami",status="200"} 10.0' in metrics
        with pytest.raises(Unavailable, match="no upstream"):
            ProxyBackend(server.url, lambda: token).window()

        taken = satchel_server("run", "--port", server.port)
        assert taken.returncode != 0
        assert "another --port" in taken.stderr
        assert "Traceback" not in taken.stderr

        server.kill()
        assert any(_refuses_connections(server) for _ in range(600))


def _refuses_connections(server):
    time.sleep(0.05)
    try:
        get(server, "/healthz")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (None, "does not exist"),
        ("[limits]\nrequest_per_minute = 5", "did you mean 'requests_per_minute'"),
        ('[jwt]\naudience = "a"', "either secret_env or jwks_url"),
        ('[jwt]\naudience = "a"\njwks_url = "http://keys.invalid/k"', "jwks_url"),
        ('[jwt]\naudience = "a"\nsecret_env = "S"\nalgorithms = ["RS256"]', "HS algorithms"),
        ('[jwt]\naudience = "a"\nsecret_env = "NOT_SET"', "NOT_SET must hold"),
        ('[metrics]\ntoken_env = "NOT_SET"', "NOT_SET"),
    ],
)
def test_a_bad_setting_stops_the_start_and_names_its_fix(tmp_path, text, fix):
    path = tmp_path / "server.toml"
    if text:
        path.write_text(text)

    with pytest.raises(ConfigError, match=fix):
        create_app(f"sqlite:///{tmp_path / 'db'}", load_server_config(path), tmp_path)
