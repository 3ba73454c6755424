"""Telling a dead server from a slow one, on real sockets."""

import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from satchel_models.errors import Unavailable, Unreachable
from satchel_models.remote import ProxyBackend, provider_backend
from tests.support.postgres import free_port
from tests.support.provider import MockProvider
from tests.support.replies import ask


def connect(url, **options):
    return provider_backend("openai", model="m", base_url=url, context_window=4096, **options)


def test_a_refused_connection_is_an_outage_that_does_not_show_the_urls_secrets():
    with pytest.raises(Unreachable, match="Cannot reach") as caught:
        ask(connect(f"http://user:secret@127.0.0.1:{free_port()}/v1?key=secret"))
    assert "secret" not in str(caught.value)


@pytest.mark.timeout(60)  # a live server is given two minutes
def test_a_server_that_accepts_and_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        asked = [pool.submit(ask, each) for each in (connect(url), ProxyBackend(url, lambda: "t"))]

        for reply in asked:
            with pytest.raises(Unreachable, match="silent"):
                reply.result()


def test_a_live_server_is_waited_for_before_its_headers():
    with MockProvider() as mock:
        mock.hold_after = 0
        pages = mock.pages
        mock.pages = lambda: mock.release() or pages()  # it answers only once asked for its health

        assert ask(connect(mock.base_url)).text == mock.reply


@pytest.mark.parametrize("pings", [False, True])
def test_a_live_server_that_never_begins_is_given_up(pings):
    with MockProvider("word " * 10_000, delay=0.05) as mock:
        mock.hold_after = None if pings else 0
        mock.token = lambda _: b": ping\n\n"

        with pytest.raises(Unavailable, match="first_token_timeout") as caught:
            ask(connect(mock.base_url, first_token_timeout=0.2), max_tokens=10_000)
    assert not isinstance(caught.value, Unreachable)


def test_loopback_bypasses_the_environments_proxy(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")

    with MockProvider() as mock:
        assert ask(connect(mock.base_url)).text == mock.reply


def test_tls_is_verified_and_a_stop_still_hangs_up(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    with MockProvider(tls=tls) as mock:
        with pytest.raises(Unavailable, match="CERTIFICATE"):
            ask(connect(mock.base_url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert ask(connect(mock.base_url)).text == mock.reply

        mock.hold_after, stop = 1, threading.Event()
        with ThreadPoolExecutor() as pool:
            pool.submit(ask, connect(mock.base_url), stop=stop)
            mock.holding.wait()
            stop.set()
        assert mock.abandoned.wait(30)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, b"<html>Sign in</html>"),
        (200, b"{}"),
        (200, b""),
        (302, b""),
        (401, b'{"type":"failure","kind":"unauthorized","message":"No","nonce":"stale"}'),
        (200, b'{"type":"hello","nonce":"stale"}\n{"type":"text","text":"Cached"}\n'),
    ],
)
def test_an_answer_without_the_nonce_is_not_the_proxys(status, body):
    with MockProvider() as impostor:
        impostor.chat_path = "/v1/proxy/chat"
        impostor.refusals = [(status, {}, body)]

        with pytest.raises(Unavailable, match="not a Satchel server's"):
            ask(ProxyBackend(impostor.base_url.removesuffix("/v1"), lambda: "token"))
