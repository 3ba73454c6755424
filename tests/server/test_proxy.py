"""The proxy, between a real device backend and a mock provider."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from threading import Event

import pytest

from satchel.server import queries
from satchel.server.database import open_database
from satchel_models.errors import BudgetSpent, ContextOverflow, Unauthorized, Unavailable
from satchel_models.remote import ProxyBackend
from tests.server.conftest import ENV, SESSION_BUDGET, User, post
from tests.support.dialects import MockOllama
from tests.support.provider import MockProvider
from tests.support.replies import ask, request
from tests.support.server import ServerProcess, upstream_config

EVER = datetime(2000, 1, 1, tzinfo=UTC)


def audit(engine, user):
    return queries.audit(engine, EVER, user.name, 100)


def charged(engine, user):
    [total] = queries.usage(engine, EVER, user.name)
    return total.prompt_tokens + total.completion_tokens


def test_a_call_is_answered_with_the_servers_key_and_audited_without_its_text(
    server, engine, upstream, user
):
    upstream.reply = "<think>Hmm.</think>A private\x00 answer\u2028 \ud83d"
    proxy = user.proxy(server)
    reply = ask(proxy, "A private question\x00\ud83d", scope="private\x00scope", temperature=0.5)

    assert (reply.reasoning, reply.text) == ("Hmm.", "A private\x00 answer\u2028 \ud83d")
    assert (proxy.window(), upstream.requests[0]["temperature"]) == (8192, 0.5)
    [call] = audit(engine, user)
    assert (call.outcome, call.upstream, call.estimated) == ("stop", "cloud", False)
    assert call.prompt_tokens == upstream.prompt_tokens(upstream.requests[0])
    assert call.completion_tokens == reply.finish.completion_tokens
    assert "private" not in repr(call) + server.log


def test_reasoning_with_only_a_closing_tag_reaches_the_device_as_reasoning(server, upstream, user):
    upstream.reply = "A sum.\n</think>\n\nFive."
    reply = ask(user.proxy(server))
    assert (reply.reasoning, reply.text) == ("A sum.\n", "Five.")


def test_a_spent_budget_is_explained_and_spares_other_sessions_and_accounts(
    server, engine, upstream, user
):
    upstream.reply = "word " * 399
    proxy = user.proxy(server)
    for _ in range(2):
        assert ask(proxy, max_tokens=500, scope="s").finish.reason == "stop"
    for _ in range(2):  # first cut short by what is left, then refused outright
        with pytest.raises(BudgetSpent, match="1,000 tokens"):
            ask(proxy, max_tokens=500, scope="s")

    assert len(upstream.requests) == 3
    assert charged(engine, user) <= SESSION_BUDGET
    assert [call.outcome for call in audit(engine, user)] == ["budget_spent"] * 2 + ["stop"] * 2
    assert ask(proxy, scope="another").finish
    assert ask(User("other", server.add_user("other")).proxy(server), scope="s").finish


def test_the_budget_holds_across_concurrent_calls_replicas_and_a_replicas_death(
    server, engine, upstream, user, tmp_path
):
    upstream.reply, upstream.hold_after = "word " * 500, 1

    def call(replica):
        try:
            return ask(user.proxy(replica), max_tokens=200, scope="s").finish.reason
        except (BudgetSpent, Unavailable) as error:
            return type(error).__name__

    with (
        ServerProcess(tmp_path, db=server.db, config=server.config, env=ENV) as second,
        ThreadPoolExecutor(13) as pool,
    ):
        doomed = pool.submit(call, second)
        upstream.holding.wait()
        calls = [pool.submit(call, replica) for replica in [server, second] * 6]
        while len(upstream.requests) + sum(each.done() for each in calls) < 13:
            time.sleep(0.02)
        second.kill()
        upstream.release()

    granted = [upstream.prompt_tokens(body) + body["max_tokens"] for body in upstream.requests]
    assert SESSION_BUDGET / 2 < sum(granted) <= charged(engine, user) <= SESSION_BUDGET
    assert doomed.result() == "Unreachable"
    assert [each.result() for each in calls].count("BudgetSpent") >= 8
    assert len(audit(engine, user)) == 13
    assert audit(engine, user)[-1].outcome == "open"


def test_a_device_that_hangs_up_stops_the_upstream_and_pays_for_what_it_got(
    server, engine, upstream, user
):
    upstream.hold_after = 2
    with closing(user.proxy(server).stream(request(max_tokens=800), Event())) as pieces:
        next(pieces)

    assert upstream.abandoned.wait(30)
    while (call := audit(engine, user)[0]).outcome == "open":
        time.sleep(0.02)
    assert (call.outcome, call.estimated) == ("disconnected", True)
    assert call.prompt_tokens > 0 < call.completion_tokens < 20


def test_a_wrong_upstream_key_is_reported_and_costs_nothing(server, engine, upstream, user):
    upstream.api_key = "rotated"

    with pytest.raises(Unauthorized, match="operator"):
        ask(user.proxy(server))
    assert charged(engine, user) == 0
    assert ENV["UPSTREAM_KEY"] not in server.log


def test_the_token_is_asked_for_once_more_after_a_401(server, upstream, user):
    tokens = iter(["satchel_old", user.token, "satchel_old", "satchel_older"])
    proxy = ProxyBackend(server.url, lambda: next(tokens))

    assert ask(proxy).text == upstream.reply
    with pytest.raises(Unauthorized, match="satchel login"):
        ask(proxy)


def test_a_failing_token_function_is_an_outage_not_a_crash(server):
    with pytest.raises(Unavailable, match="ZeroDivisionError"):
        ask(ProxyBackend(server.url, lambda: 1 / 0))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * (8 * 2**20 + 1), 413),
        (b"[" * 100_000, 413),
        (b"\xff not JSON", 400),
        (b'{"messages": [], "max_tokens": 5}', 400),
        (b'{"messages": [{"role": "user", "content": "Hi"}], "max_tokens": -5}', 400),
    ],
    ids=["size", "nesting", "not json", "no messages", "negative max_tokens"],
)
def test_a_bad_request_is_refused_before_any_upstream(server, upstream, user, body, status):
    answer = post(server, "/v1/proxy/chat?nonce=n", user.token, content=body)

    assert (answer.status_code, json.loads(answer.text)["nonce"]) == (status, "n")
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("encoding", "body", "status", "cause"),
    [
        ("gzip", gzip.compress(b" " * (8 * 2**20 + 1)), 413, "unzips to over"),
        ("gzip", gzip.compress(b"{}")[:-4], 400, "cut short"),
        ("gzip", b"{}", 400, "not gzip"),
        ("br", b"{}", 415, "with gzip"),
    ],
    ids=["size", "cut", "not gzip", "other"],
)
def test_a_badly_compressed_request_is_refused(server, user, encoding, body, status, cause):
    headers = {"Content-Encoding": encoding}
    answer = post(server, "/v1/proxy/chat", user.token, content=body, headers=headers)

    assert answer.status_code == status
    assert cause in answer.json()["message"]


def test_a_slow_model_is_waited_for_and_a_frozen_server_is_not(tmp_path):
    psutil = pytest.importorskip("psutil")
    with MockProvider() as slow, ServerProcess(tmp_path, config=upstream_config(slow)) as server:
        proxy = User("learner", server.add_user("learner")).proxy(server)
        slow.reply, slow.delay = "Eventually.", 5  # longer than a silent proxy is given
        assert ask(proxy).text == "Eventually."

        slow.delay, slow.hold_after = 0, 1
        pieces = proxy.stream(request(), Event())
        next(pieces)
        psutil.Process(server.process.pid).suspend()
        with pytest.raises(Unavailable, match="silent"):
            next(pieces)


def test_upstreams_fail_over_and_the_device_refits_to_the_smaller_window(tmp_path):
    long = "It is the way of the world. " * 200
    with MockProvider("First.", window=5000) as first, MockOllama("Second.", window=600) as second:
        config = upstream_config(first) + upstream_config(second, name="spare")
        with ServerProcess(tmp_path, config=config) as server:
            proxy = User("learner", server.add_user("learner")).proxy(server)
            with pytest.raises(ContextOverflow):
                ask(proxy, long * 5)
            assert (proxy.window(), ask(proxy, long).text) == (5000, "First.")

            first.fault = "cut"
            with pytest.raises(Unavailable):  # the two replies must not be joined
                ask(proxy)
            first.stop()
            with pytest.raises(ContextOverflow):  # Ollama would have truncated it
                ask(proxy, long)
            assert (proxy.window(), ask(proxy).text) == (600, "Second.")
            assert len(second.requests) == 1

            second.stop()
            for attempt in (lambda: ask(proxy), proxy.probe):
                with pytest.raises(Unavailable, match="out of reach"):
                    attempt()


def test_a_shutdown_in_mid_reply_settles_the_call_and_prints_no_traceback(tmp_path):
    with MockProvider() as held, ServerProcess(tmp_path, config=upstream_config(held)) as server:
        user = User("learner", server.add_user("learner"))
        held.hold_after = 1
        pieces = user.proxy(server).stream(request(), Event())
        next(pieces)
        server.stop()

        with pytest.raises(Unavailable):
            next(pieces)
    with open_database(server.db) as engine:
        assert [call.outcome for call in audit(engine, user)] == ["disconnected"]
    assert "Traceback" not in server.log


def test_new_sessions_do_not_escape_the_daily_budget_or_the_cap_on_open_calls(tmp_path):
    limits = "[proxy]\ndaily_token_budget = 500\n[limits]\nconcurrent_calls = 1"
    with (
        MockProvider("word " * 299) as upstream,
        ServerProcess(tmp_path, config=upstream_config(upstream, extra=limits)) as server,
    ):
        token = server.add_user("learner")
        proxy = ProxyBackend(server.url, lambda: token)
        upstream.hold_after = 1
        pieces = proxy.stream(request(max_tokens=400, scope="one"), Event())
        next(pieces)
        body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 5}
        assert "under way" in post(server, "/v1/proxy/chat", token, json=body).text
        upstream.release()
        list(pieces)

        with pytest.raises(BudgetSpent, match="daily"):
            ask(proxy, max_tokens=400, scope="two")
