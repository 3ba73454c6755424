from urllib.parse import quote

import pytest

from satchel import Satchel
from tests.support.server import ServerProcess
from tests.support.sidecar import events, serving
from tests.support.waiting import eventually


def test_a_session_is_created_changed_listed_and_deleted(api):
    made = api.post("/sessions", json={"title": "Optics", "mode": "quiz"}).json()
    route = f"/sessions/{made['id']}"
    strategy = {"type": "sliding_window", "window_size": 4}
    api.patch(route, json={"memory_strategy": strategy, "metadata": {"a": [1]}}).raise_for_status()
    api.put(f"{route}/pins/goal", json={"text": "Pass."}).raise_for_status()
    got = api.get(route).json()
    assert (got["title"], got["type"], got["memory_strategy"]) == ("Optics", "quiz", strategy)
    assert (got["metadata"]["a"], got["pins"]) == ([1], {"goal": "Pass."})
    assert api.get(f"{route}/context").json()["shares"]["pins"] > 0
    assert [each["id"] for each in api.get("/sessions").json()] == [made["id"]]
    assert [api.delete(route).status_code for _ in "12"] == [204, 404]


def test_a_retried_creation_makes_one_empty_session(api):
    ids = {api.post("/sessions", headers={"Idempotency-Key": "k"}).json()["id"] for _ in "12"}
    assert [each["id"] for each in api.get("/sessions").json()] == [*ids]


@pytest.mark.parametrize("strategy", [{"type": "nope"}, {"type": "sliding_window"}, "full", 3])
def test_a_bad_strategy_is_a_400_that_changes_nothing(api, strategy):
    api.post("/sessions", json={"id": "s", "title": "Before"})
    refusal = api.patch("/sessions/s", json={"title": "After", "memory_strategy": strategy})
    assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, "memory_strategy")
    assert api.get("/sessions/s").json()["title"] == "Before"


@pytest.mark.parametrize("id", ["a/b/messages", "50%25", "日本 語?#"])
def test_any_session_id_can_be_addressed(api, app, id):
    route = f"/sessions/{quote(id, safe='')}"
    api.put(f"{route}/thread", json=[{"role": "user", "content": "zebra"}]).raise_for_status()
    assert app.sessions.load(id) == api.get(f"{route}/thread").json() != []
    assert api.get("/search", params={"q": "zebra"}).json()[0]["session_id"] == id


def test_a_checkpoint_is_restored(api):
    def append(text):
        api.post("/sessions/s/append", json={"role": "user", "content": text}).raise_for_status()

    append("one")
    api.put("/sessions/s/checkpoints/start")
    append("two")
    api.post("/sessions/s/checkpoints/start/restore")
    assert api.get("/sessions/s/thread").json() == [{"role": "user", "content": "one"}]


def test_an_uploaded_file_is_cited_until_it_is_removed(api):
    source = "/topics/optics/sources/lenses.md"
    text = "# Lenses\n\nA convex lens bends light towards its focus."
    assert api.put(source, content=text).json()["added"] == ["lenses.md"]
    assert api.put(source, content=text).json()["unchanged"] == ["lenses.md"]
    api.post("/sessions", json={"id": "s", "topic": "optics"})
    api.post("/sessions/s/messages", json={"content": "What does a convex lens do to light?"})
    (cited,) = api.get("/sessions/s/messages").json()[1]["citations"]
    assert (cited["source"], "convex lens" in cited["text"]) == ("lenses.md", True)
    api.delete(source).raise_for_status()
    assert api.get("/sessions/s/messages").json()[1]["citations"] == []


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.exe", b"MZ", "unsupported"), ("a.pdf", b"junk", "damaged"), ("a.txt", b"", "empty")],
)
def test_an_unreadable_upload_is_refused_by_its_name(api, name, data, cause):
    message = api.put(f"/topics/t/sources/{name}", content=data).json()["error"]["message"]
    assert (message.startswith(name), cause in message) == (True, True)


def test_attempts_move_mastery_and_fall_due(api):
    api.post("/topics/m/sample").raise_for_status()
    step = api.get("/topics/m").json()["rubric"][0]
    attempt = api.post("/progress/m/attempts", json={"step": step, "verdict": "incorrect"}).json()
    assert api.get("/progress/m").json()["mastery"] == 0
    api.patch(f"/attempts/{attempt['id']}", json={"verdict": "correct"}).raise_for_status()
    assert api.get("/progress/m").json()["mastery"] > 0
    due = api.get("/reviews", params={"by": "2999-01-01T00:00:00Z"}).json()
    assert [each["step"] for each in due] == [step]


def test_the_memory_has_its_verbs(api):
    id = api.post("/memory/remember", json={"text": "The learner plays the oboe."}).json()["id"]
    assert [
        f["id"] for f in api.post("/memory/recall", json={"query": "oboe"}).json()["facts"]
    ] == [id]
    assert "text" in api.post("/memory/remember", json={}).json()["error"]["message"]


def test_an_export_imports_into_another_home_and_leaves_no_file_behind(api, app, tmp_path):
    app.session("s").send("Hello?")
    exported = api.get("/export").content
    assert "Hello?" in api.get("/export", params={"format": "markdown"}).text
    assert len(api.get("/backup").raise_for_status().content) > 1000
    with Satchel(tmp_path / "other") as other, serving(other) as other_api:
        other_api.post("/import", content=exported).raise_for_status()
        assert other_api.post("/import", content=b"junk").status_code == 400
        assert other.sessions.load("s") == app.sessions.load("s")
    eventually(lambda: not list(tmp_path.glob("*/transfer-*")))


def test_the_event_stream_tells_of_a_change_and_of_its_delivery(api, tmp_path):
    def delivery():
        return api.get("/sessions/s/messages").json()[0]["delivery"]

    with ServerProcess(tmp_path / "server") as server, api.stream("GET", "/events") as response:
        heard = events(response)
        assert next(heard)["status"]["server"] is None
        api.post("/sessions/s/append", json={"role": "user", "content": "hi"})
        assert {"type": "change", "session_id": "s", "kind": "updated"} in heard
        assert delivery() == "pending"
        api.put("/account", json={"url": server.url, "token": server.add_user("me")})
        statuses = (event["status"] for event in heard if event["type"] == "status")
        assert next(s for s in statuses if s["online"] and not s["pending"])["account"] == "me"
        assert delivery() == "synced"


def test_a_download_that_fails_says_why(api):
    assert api.post("/models/downloads", json={"name": "no name"}).status_code == 409
    api.post("/models/downloads", json={"name": "missing.gguf"}).raise_for_status()
    eventually(lambda: api.get("/models/downloads").json()[0]["state"] == "failed")
    assert "missing.gguf" in api.get("/models/downloads").json()[0]["message"]


def test_a_repeated_creation_undoes_no_later_change(api):
    def create():
        return api.post("/sessions", json={"title": "First"}, headers={"Idempotency-Key": "k"})

    api.patch(f"/sessions/{create().json()['id']}", json={"title": "Second"})
    assert create().json()["title"] == "Second"


def test_refused_metadata_stores_none_of_its_keys(api):
    refusal = api.post("/sessions", json={"metadata": {"a": 1, "memory_strategy": 5}})
    assert (refusal.status_code, api.get("/sessions").json()) == (400, [])


def test_a_time_that_utc_cannot_hold_is_refused(api):
    message = {"role": "user", "content": "hi", "created_at": "0001-01-01T00:00:00+14:00"}
    assert "years 1 to 9999" in api.post("/sessions/s/append", json=message).text
    assert api.get("/sessions").json() == []
