from concurrent.futures import ThreadPoolExecutor

import pytest

from satchel import Satchel
from tests.support.homes import cloud, configure
from tests.support.sidecar import events, serving
from tests.support.waiting import eventually

MESSAGES = "/sessions/s/messages"
ONCE = {"Idempotency-Key": "k1"}


def send(api, content="Hello?", headers=None, **options):
    return list(events(api.post(MESSAGES, json={"content": content, **options}, headers=headers)))


def contents(api, **query):
    return [message["content"] for message in api.get(MESSAGES, params=query).json()]


def test_a_turn_streams_the_librarys_events_and_is_stored(api):
    backend, *tokens, done = send(api)
    assert backend == {"type": "backend", "backend": "cloud"}
    assert "".join(event["text"] for event in tokens) == "Hello from the provider."
    assert (done["reply"]["status"], done["reply"]["context"]["window"]) == ("complete", 4096)
    question, reply = api.get(MESSAGES).json()
    assert (reply["id"], reply["parent_id"]) == (done["reply"]["id"], question["id"])
    assert (reply["backend"], reply["delivery"]) == ("cloud", "pending")


def test_a_client_that_hangs_up_can_attach_to_the_reply_from_its_start(api, provider):
    provider.hold_after = 2
    with api.stream("POST", MESSAGES, json={"content": "Hello?"}) as response:
        assert next(event for event in events(response) if event["type"] == "token")
    assert api.get("/sessions/s").json()["replying"]
    with api.stream("GET", "/sessions/s/reply") as response:
        provider.release()
        said = "".join(event.get("text", "") for event in events(response))
    assert contents(api) == ["Hello?", said] == ["Hello?", "Hello from the provider."]
    assert api.get("/sessions/s/reply").status_code == 204


def test_stop_keeps_the_text_so_far(api, provider):
    provider.hold_after = 2
    with api.stream("POST", MESSAGES, json={"content": "Hello?"}) as response:
        heard = events(response)
        first = next(event["text"] for event in heard if event["type"] == "token")
        api.post("/sessions/s/stop").raise_for_status()
        *_, done = heard
    assert done["reply"]["status"] == "interrupted"
    assert contents(api)[1].startswith(first)


def test_retries_with_one_key_make_one_message_during_the_turn_and_after_a_restart(home, provider):
    provider.hold_after = 1
    with Satchel(home) as app, serving(app) as api, ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(send, api, headers=ONCE) for _ in range(6)]
        provider.holding.wait()
        provider.release()
        replies = [each.result()[-1]["reply"] for each in tries]
    with Satchel(home) as app, serving(app) as api:
        replies.append(send(api, headers=ONCE)[-1]["reply"])
        assert contents(api, all_branches=True) == ["Hello?", "Hello from the provider."]
    assert len({(reply["id"], reply["text"]) for reply in replies}) == len(provider.requests) == 1


def test_a_retry_while_offline_leaves_one_queued_question(api, provider):
    provider.stop()
    assert [send(api, headers=ONCE)[-1]["reply"]["status"] for _ in "12"] == ["queued"] * 2
    assert [message["status"] for message in api.get(MESSAGES).json()] == ["queued"]
    provider.start()
    eventually(lambda: len(contents(api)) == 2)


def test_a_key_is_refused_for_other_text_and_is_free_again_after_a_delete(api):
    send(api, headers=ONCE)
    refusal = api.post(MESSAGES, json={"content": "Other"}, headers=ONCE)
    assert (refusal.status_code, "k1" in refusal.json()["error"]["message"]) == (400, True)
    api.delete("/sessions/s").raise_for_status()
    send(api, "Other", headers=ONCE)
    assert contents(api)[0] == "Other"


def test_a_question_too_large_is_kept_once_and_its_error_has_a_code(api):
    for _ in range(2):
        assert send(api, "word " * 9000, headers=ONCE)[-1]["code"] == "context_overflow"
    assert len(contents(api)) == 1


def test_editing_and_regenerating_make_versions_to_switch_between(api, provider):
    send(api, "First")
    question, reply = api.get(MESSAGES).json()
    provider.reply = "Again."
    for _ in range(2):
        api.post("/sessions/s/regenerate", headers=ONCE).raise_for_status()
    assert api.get(MESSAGES).json()[1]["versions"][:-1] == [reply["id"]]
    api.post(f"{MESSAGES}/{question['id']}/edit", json={"content": "Second"}).raise_for_status()
    assert contents(api) == ["Second", "Again."]
    assert len(api.get("/sessions/s/branches").json()) == 3
    api.post("/sessions/s/switch", json={"message_id": reply["id"]}).raise_for_status()
    assert contents(api) == ["First", "Hello from the provider."]


def test_a_backend_that_breaks_off_is_followed_by_a_restart(tmp_path, provider, spare):
    provider.fault = "cut"
    home = configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))
    with Satchel(home) as app, serving(app) as api:
        heard = send(api)
    assert "restart" in [event["type"] for event in heard]
    assert heard[-1]["reply"]["text"] == "Hello from the spare."


def test_a_fallbacks_reply_is_marked_and_can_be_improved(tmp_path, provider, spare):
    provider.stop()
    home = configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))
    with Satchel(home) as app, serving(app) as api:
        first = send(api)[-1]["reply"]
        assert (first["fallback"], api.get(MESSAGES).json()[-1]["fallback"]) == (True, True)
        provider.start()
        eventually(lambda: not api.get("/status").json()["backends_down"])
        *_, done = events(api.post(f"{MESSAGES}/{first['id']}/improve"))
        assert (done["reply"]["backends"], done["reply"]["fallback"]) == (["cloud"], False)
        assert api.get(MESSAGES).json()[-1]["versions"] == [first["id"], done["reply"]["id"]]


def test_a_draft_makes_no_session_and_is_checked_like_a_question(api):
    draft = {"content": "What is mome", "topic": "physics", "mode": "explain"}
    assert api.post("/sessions/s/draft", json=draft).status_code == 204
    assert api.post("/sessions/s/draft", json=draft | {"backend": "nope"}).status_code == 400
    assert api.get("/sessions").json() == []


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"content": " "}, "empty"),
        ({"content": 5}, "content"),
        ({"content": "x", "max_tokens": 0}, "max_tokens"),
        ({"content": "x", "backend": "nope"}, "nope"),
        ({"content": "x", "colour": "red"}, "colour"),
    ],
)
def test_a_bad_question_is_a_400_that_names_the_cause(api, body, named):
    refusal = api.post(MESSAGES, json=body)
    assert (refusal.status_code, named in refusal.json()["error"]["message"]) == (400, True)
    assert api.get("/sessions").json() == []


def test_half_an_emoji_and_nul_come_back_as_they_went(api):
    body = b'{"content": "a\\ud83d\\u0000b"}'
    api.post(MESSAGES, content=body, headers={"Content-Type": "application/json"})
    assert contents(api)[0] == "a\ud83d\0b"
    assert api.get("/sessions").json()[0]["title"].startswith("a")
