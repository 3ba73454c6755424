import os
import re
import signal

import pytest

from satchel import Satchel
from satchel.api.routes import MAX_JSON_BYTES
from satchel.cli import main
from tests.support.homes import command, satchel
from tests.support.sidecar import client_of, events, serving, started


def test_only_the_health_check_the_schema_and_the_page_need_no_token(api):
    del api.headers["Authorization"]
    for path in ("/healthz", "/", "/static/main.js"):
        assert api.get(path).status_code == 200
    operations = [
        (method, re.sub(r"{\w+}", "x", path))
        for path, methods in api.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path != "/healthz"
    ]
    operations += [("POST", "/page/render"), ("GET", "/static/../page.py")]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
        assert {api.request(*each, headers=headers).status_code for each in operations} == {401}


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "[bad"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(api, app, header):
    refusal = api.post("/sessions", headers=header)
    assert (refusal.status_code, app.sessions.list()) == (403, [])
    assert "access-control-allow-origin" not in refusal.headers


def test_an_allowed_host_is_served_and_still_needs_the_token(home):
    names = ("--allow-host", "Host.Docker.Internal", "--allow-host", "[fd00::1]")
    with (
        started(command(home, "serve", "--port", "0", *names)) as (_, told),
        client_of(told["url"], told["token"]) as api,
    ):

        def ask(host, **headers):
            return api.get("/v1/models", headers={"Host": host, **headers})

        assert ask("host.docker.internal:8701").status_code == ask("[fd00::1]").status_code == 200
        assert ask("host.docker.internal", Authorization="Bearer wrong").status_code == 401
        assert "--allow-host" in ask("docker.internal").json()["error"]["message"]


@pytest.mark.parametrize("name", ["*", "", "http://box", "box:8701"])
def test_an_allowed_host_must_be_one_bare_name(name, capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--allow-host", name])
    assert "without a scheme or a port" in capsys.readouterr().err


def test_an_allowed_origin_passes_its_preflight_and_still_needs_the_token(app):
    page = {"Origin": "tauri://localhost"}
    with serving(app, origins=(page["Origin"],)) as api:
        assert api.get("/sessions", headers=page).status_code == 200
        del api.headers["Authorization"]
        asked = api.options("/sessions", headers=page | {"Access-Control-Request-Method": "POST"})
        assert asked.headers["access-control-allow-origin"] == page["Origin"]
        assert api.get("/sessions", headers=page).status_code == 401


@pytest.mark.parametrize(
    ("size", "kind", "status"),
    [(MAX_JSON_BYTES + 1, "json", 413), (9, "json", 400), (90_000, "json", 400), (9, "xml", 415)],
)
def test_a_body_that_is_too_large_or_not_json_is_refused(api, size, kind, status):
    headers = {"Content-Type": f"application/{kind}"}
    refusal = api.post("/sessions", content=b"[" * size, headers=headers)
    assert (refusal.status_code, bool(refusal.json()["error"]["message"])) == (status, True)


@pytest.mark.parametrize("ending", ["stdin", "signal"])
def test_serve_reports_its_port_and_token_and_keeps_the_reply_when_told_to_go(
    home, provider, ending
):
    if ending == "signal" and os.name == "nt":
        pytest.skip("Windows has no SIGTERM that a process can catch.")
    provider.hold_after = 2
    serve = command(home, "serve", "--port", "0", "--exit-with-stdin")
    with started(serve) as (process, told), client_of(told["url"], told["token"]) as api:
        with api.stream("POST", "/sessions/s/messages", json={"content": "Hi"}) as response:
            assert next(event for event in events(response) if event["type"] == "token")
        if ending == "stdin":
            process.stdin.close()
        else:
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    with Satchel(home, background=False) as app:
        assert app.session("s").messages()[1].status == "interrupted"


def test_a_given_token_is_used_and_not_printed_and_a_taken_port_is_named(home):
    serve = command(home, "serve", "--port", "0")
    with (
        started(serve, SATCHEL_API_TOKEN="mine") as (_, told),
        client_of(told["url"], "mine") as api,
    ):
        assert ("token" in told, api.get("/status").status_code) == (False, 200)
        second = satchel(home, "serve", "--port", str(told["port"]))
    assert (second.returncode, "Choose another --port" in second.stderr) == (1, True)
