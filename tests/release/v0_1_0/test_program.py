"""A program written for Satchel 0.1.0. Where it fails, mend Satchel and leave it as it is."""

import io
import json
import uuid
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import httpx
import pytest

import satchel
from satchel import Chunk, Satchel
from satchel.memory import Edge, Fact, Listing, Snapshot
from tests.release.processes import TEXT_ONLY, make_home, mcp_server, server_in
from tests.support.homes import cloud, command, config_text
from tests.support.provider import MockProvider
from tests.support.sidecar import client_of, events, started
from tests.support.waiting import eventually

HELLO = "Hello from the provider."
INERTIA = "Inertia is the resistance of a body to any change in its velocity."
RUBRIC = ["Explain inertia", "Explain friction"]
YEAR_2020 = datetime(2020, 1, 1, tzinfo=UTC)
MILLIS_2020 = 1_577_836_800_000
SERVER_SETTINGS = """
[proxy]
session_token_budget = 200_000
daily_token_budget = 1_000_000
[limits]
requests_per_minute = 6000
concurrent_calls = 8
[jwt]
audience = "authenticated"
secret_env = "JWT_SECRET"
algorithms = ["HS256"]
[metrics]
token_env = "METRICS_TOKEN"
"""


@pytest.fixture
def home(tmp_path, provider):
    return make_home(tmp_path / "home", ["proxy", "cloud"], cloud=cloud(provider))


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


@pytest.fixture
def cli(today, home):
    def run(*args, input="", status=0):
        done = today.run("--home", home, *args, input=input)
        assert done.status == status, done.err
        return json.loads(done.out) if "--json" in args else done.out

    return run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    secrets = {"JWT_SECRET": "made-up-" * 4, "METRICS_TOKEN": "made-up"}
    with MockProvider("Hello from the proxy.") as upstream:
        config = config_text(upstream=cloud(upstream)) + TEXT_ONLY + SERVER_SETTINGS
        with server_in(tmp_path_factory.mktemp("server"), config, secrets) as running:
            yield running


@pytest.fixture
def account(cli, server):
    def add(role, *flags):
        name = f"{role}-{uuid.uuid4().hex[:8]}"
        return name, cli("server", "add-user", name, "--db", server.db, *flags).strip()

    return add


def prompt(provider):
    return "\n".join(message["content"] for message in provider.requests[-1]["messages"])


def contents(messages):
    return [message.content for message in messages]


def has(found, **wanted):
    """JSON may gain fields."""
    assert {key: found[key] for key in wanted} == wanted


def test_a_turn_is_sent_streamed_and_repeated_safely(app, provider):
    changes = []
    unsubscribe = app.sessions.subscribe(changes.append)
    chat = app.session("s")
    reply = chat.send("Hi", temperature=0.5, backend="cloud", context="tired", idempotency_key="k")
    assert isinstance(reply, satchel.Reply)
    has(asdict(reply), session_id="s", text=HELLO, status="complete", backend="cloud", grade=None)
    has(asdict(reply), reasoning="", completion_tokens=4, notices=[], citations=[])
    has(asdict(reply.context), window=4096, dropped_messages=0, chunks=[], facts=[])
    assert (provider.requests[-1]["temperature"], "tired" in prompt(provider)) == (0.5, True)
    assert chat.send("Hi", idempotency_key="k").id == reply.id
    assert (changes[0].session_id, changes[0].kind) == ("s", "updated")
    unsubscribe()

    stream = chat.stream("More", max_tokens=2)
    seen = list(stream)
    assert [event.type for event in seen] == ["backend", "token", "token", "done"]
    assert "".join(event.text for event in seen) == "Hello from"
    assert (seen[-1].reply, stream.reply().status) == (stream.reply(), "truncated")
    question, answer = chat.messages()[-2:]
    assert isinstance(answer, satchel.Message)
    has(asdict(answer), role="assistant", parent_id=stream.question_id, depth=3, backend="cloud")
    assert question.created_at.tzinfo is not None
    assert set(chat.delivery().values()) == {"pending"}


def test_a_reply_is_followed_again_and_stopped(app, provider):
    provider.hold_after = 2
    chat = app.session()
    stream = chat.stream("Hi")
    assert [next(stream).text for _ in range(3)] == ["", "Hello", " from"]
    stream.close()
    again = chat.listen()
    assert next(again).backend == "cloud"
    chat.stop()
    assert (again.reply().status, again.reply().text) == ("interrupted", "Hello from")
    assert chat.listen() is None


def test_a_turn_fails_over_and_then_waits_in_the_queue(tmp_path, provider, spare):
    home = make_home(tmp_path / "two", ["a", "b"], a=cloud(provider), b=cloud(spare))
    provider.fault = "cut"
    with Satchel(home, background=False, prompts={"system": "Be brief."}) as app:
        seen = list(app.session().stream("Hi"))
        assert [event.backend for event in seen if event.type == "restart"] == ["a"]
        assert (seen[-1].reply.backend, len(seen[-1].reply.notices)) == ("b", 1)
        assert prompt(spare).startswith("Be brief.")

        spare.fault = "cut"
        assert app.session("s").send("Later").status == "queued"
        has(asdict(app.status()), queued=1, backends=["a", "b"], server=None, account=None)
        spare.fault = None
        assert [reply.session_id for reply in eventually(app.answer_queued)] == ["s"]


def test_branches_checkpoints_pins_and_metadata(app, provider, tmp_path):
    chat = app.session("s")
    chat.send("One")
    chat.checkpoint("start")
    first, answer = chat.messages()
    chat.edit(first.id, "Two", max_tokens=1, temperature=0, backend="cloud", context="c").reply()
    chat.regenerate(idempotency_key="again").reply()
    assert contents(chat.branches()) == [HELLO, "Hello", HELLO]
    assert len(chat.messages(all_branches=True)) == 5
    chat.switch(first.id)
    assert contents(chat.messages()) == ["One", HELLO]
    chat.branch(first.id)
    assert contents(chat.messages()) == ["One"]
    chat.restore("start")
    assert chat.checkpoints() == {"start": answer.id} == {"start": chat.messages()[-1].id}

    (tmp_path / "notes.txt").write_text("From a file")
    chat.pin_file(tmp_path / "notes.txt")
    chat.pin("style", "Be brief")
    chat.unpin("style")
    chat.rename("Numbers")
    chat.set_metadata("view", {"zoom": 2})
    assert (chat.pins(), chat.metadata()) == ({"notes.txt": "From a file"}, {"view": {"zoom": 2}})
    has(asdict(app.sessions.get("s")), title="Numbers", type="chat", topic=None, local_only=False)
    report = chat.context(backend="cloud")
    assert (report.backend, report.window, report.shares["pins"] > 0) == ("cloud", 4096, True)

    assert chat.memory_strategy() == {"type": "full"}
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    for text in ("Three", "Four"):
        chat.send(text)
    provider.reply = "So far, numbers."
    chat.warm(wait=True)
    assert chat.summary() == "So far, numbers."


def test_sessions_serve_as_plain_storage(app):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    thread = [
        {"role": "user", "content": "Is it snowing?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "Yes", "tool_call_id": "c"},
    ]
    app.sessions.save("s", thread)
    assert (app.sessions.load("s"), app.sessions.load("absent")) == (thread, [])
    chat = app.session("s")
    assert chat.answer(thread, max_tokens=9).reply().text == HELLO
    assert app.sessions.find([*app.sessions.load("s"), {"role": "user", "content": "So?"}]) == "s"
    added = chat.append("user", "Thanks", YEAR_2020, name="learner")
    assert (added.created_at, added.extra) == (YEAR_2020, {"name": "learner"})
    assert contents(app.sessions.search("snowing", k=1)) == ["Is it snowing?"]

    app.session("empty").save()
    assert app.session("private", local_only=True).local_only
    assert {info.id for info in app.sessions.list()} == {"s", "empty", "private"}
    assert (app.sessions.clear("s"), app.sessions.clear("s")) == (True, False)


def test_a_topic_is_added_taught_and_graded(app, provider, tmp_path):
    (tmp_path / "notes.md").write_text(f"# Inertia\n\n{INERTIA}")
    (tmp_path / "empty.txt").touch()
    told = []
    files = tmp_path / "notes.md", tmp_path / "empty.txt"
    report = app.topics.add("physics", *files, progress=lambda *news: told.append(news))
    assert (report.added, report.refused[0].reason, told[0][1:]) == (["notes.md"], "empty", (0, 2))
    assert app.topics.add_text("physics", "Friction opposes sliding.", "more").added == ["more"]
    assert app.topics.add_bytes("physics", b"<p>Work is energy.</p>", "a.html").added == ["a.html"]
    assert app.topics.remove("physics", "a.html")
    topic = app.topics.describe("physics", title="Mechanics", rubric=RUBRIC)
    assert (topic.rubric, topic.teacher, len(topic.sources)) == (tuple(RUBRIC), None, 2)
    assert app.topics.list() == [topic] == [app.topics.get("physics")]
    assert app.wait_indexed(progress=print) is False
    (found,) = app.topics.search("physics", "velocity", k=3)
    assert (found.source, found.location) == ("notes.md", "Inertia")
    assert found.id in [chunk.id for chunk in app.topics.chunks("physics")]

    provider.reply = "Think. [PREREQUISITE_GAP: Vectors]"
    chat = app.session("s", topic="physics", mode="socratic")
    reply = chat.send("What is inertia?")
    assert (reply.text, reply.citations[0].id) == ("Think.", found.id)
    assert reply.prerequisite_gaps == chat.prerequisite_gaps() == ["Vectors"]
    assert chat.citations(chat.messages()[-1])[0].text == found.text
    assert app.memory.recall(tags=["prerequisite-gap"]).facts

    provider.reply = '{"verdict": "partial", "feedback": "Nearly."}'
    grade = app.session(topic="physics", validation_target=RUBRIC[0]).send("It resists").grade
    has(asdict(grade), verdict="partial", feedback="Nearly.", grader="cloud: mock-model")
    assert app.progress.override(grade.attempt_id, "correct").overridden
    assert app.progress.record("physics", RUBRIC[0], "correct").grader == "application"
    (progress,) = app.progress.list()
    has(
        asdict(progress), title="Mechanics", mastery=0.375, current_step=RUBRIC[1], gaps=["Vectors"]
    )
    assert app.progress.get("physics").steps[0].attempts == len(app.progress.attempts("physics"))
    due = app.progress.due(by=datetime.now(UTC) + timedelta(days=365))
    assert [step.step for step in due] == RUBRIC[:1]
    assert app.topics.add_sample("sample").added


def test_an_application_brings_its_own_material(app, provider):
    chunk = Chunk("c1", INERTIA, "book", "page 3", 1.0)

    class Book:
        def search(self, question):
            return [chunk]

        def resolve(self, ids):
            return [chunk] if "c1" in ids else []

    chat = app.session(material=Book())
    assert chat.send("What is inertia?").citations == [chunk]
    assert INERTIA in prompt(provider)
    assert chat.citations(chat.messages()[-1]) == [chunk]


def test_the_memory_keeps_facts_edges_and_their_history(app):
    memory = app.memory
    details = {"tags": ["home"], "metadata": {"by": "chat"}, "valid_from": YEAR_2020}
    links = [("works_at", "Acme"), {"rel": "likes", "entity": "trams"}]
    old = memory.remember("lives in Lisbon", entity="learner", links=links, **details)
    new = memory.revise(f"f{old.id}", "lives in Berlin")
    fact = memory.show(new.uid)
    assert isinstance(fact, Fact)
    has(asdict(fact), id=new.id, entity="learner", tags=["home"], revises=old.id, state="open")
    recalled = memory.recall("lives", entities=["learner"], tags=["home"], k=3, token_budget=200)
    assert [each.id for each in recalled.facts] == [new.id]
    assert f"[f{new.id}] learner: lives in Berlin" in recalled.rendered
    assert isinstance(recalled.edges[0], Edge)
    assert memory.recall("lives", as_of=YEAR_2020 + timedelta(1)).facts[0].id == old.id
    assert len(memory.recall("lives", closed=True).facts) == 2
    assert memory.recall(range=(0, MILLIS_2020)).facts == []
    assert (memory.link("a", "r", "b"), memory.link("a", "r", "b")) == (True, False)
    assert memory.unlink("a", "r", "b")

    assert app.session().send("Where do I live?").context.facts[0].source == f"f{new.id}"
    assert app.session(memory=False).send("Where do I live?").context.facts == []
    generation, snapshot = memory.checkpoint(), memory.snapshot()
    tea, again = memory.remember_many(["drinks green tea", {"text": "drinks green tea daily"}])
    assert [each.id for each in again.similar] == [tea.id]
    assert isinstance(snapshot, Snapshot)
    assert (snapshot.generation, snapshot.stats().facts) == (generation, 1)
    memory.checkpoint()
    assert (snapshot.refresh(), snapshot.stats().facts) == (True, 3)
    assert (memory.forget(tea.id), memory.maintain("full").purged) == (True, 1)
    has(asdict(memory.verify()), db="default", facts=2, closed=1, forgotten=0, edges=2)

    copy = memory.named("copy")
    assert not copy.exists()
    has(asdict(copy.import_(memory.export(history=True))), facts=3, edges=3, skipped=0)
    copy.describe("A spare", tags=["backup"], owner="learner")
    (found,) = memory.workspace_find("spare", k=1)
    assert isinstance(found, Listing)
    assert (found.db, found in memory.workspace_list()) == (copy.name, True)


def test_data_is_exported_imported_backed_up_and_checked(app, home, tmp_path):
    app.session("s").send("Hi")
    has(asdict(app.data.export(tmp_path / "all.jsonl")), sessions=1, messages=2, topics=0)
    header = json.loads((tmp_path / "all.jsonl").read_text().splitlines()[0])
    has(header, type="header", format="satchel")
    text = io.StringIO()
    app.data.export(text, format="markdown", sessions=["s"])
    assert HELLO in text.getvalue()
    (tmp_path / "list.json").write_text('[{"role": "user", "content": "From a list"}]')
    other = make_home(tmp_path / "other")
    assert app.data.backup(other / "satchel.db") == other / "satchel.db"
    with Satchel(other) as restored:
        report = restored.data.import_(tmp_path / "all.jsonl", tmp_path / "list.json")
    has(asdict(report), added=1, unchanged=1, messages=1, skipped=[], unread={})
    findings = {(each.check, each.status) for each in satchel.diagnose(home)}
    assert {("config", "ok"), ("store", "ok"), ("backends", "ok")} <= findings


def test_the_environment_says_where_the_home_and_the_models_are(tmp_path, monkeypatch):
    monkeypatch.setenv("SATCHEL_HOME", str(tmp_path / "chosen"))
    monkeypatch.setenv("SATCHEL_MODELS_DIR", str(tmp_path / "models"))
    (tmp_path / "models").mkdir()
    (tmp_path / "models/own.gguf").write_bytes(b"GGUF")
    with Satchel(background=False) as app:
        assert (app.home, app.local_models()) == (tmp_path / "chosen", {"local": "default"})
        assert [each.path for each in app.models.list() if each.path] == [
            tmp_path / "models/own.gguf"
        ]
        assert (app.models.has(), app.models.downloads()) == (False, [])
        with pytest.raises(satchel.NotFound):
            app.models.path("default")


def test_each_failure_has_its_class_and_attributes(app, provider, tmp_path):
    with pytest.raises(satchel.InvalidInput):
        app.session().send("Hi", max_tokens=0)
    with pytest.raises(satchel.NotFound):
        app.sessions.get("absent")
    with pytest.raises(satchel.UnreadableFile) as caught:
        app.topics.add_bytes("physics", b"%PDF-1.4 cut short", "a.pdf")
    assert (caught.value.reason, caught.value.path.name) == ("damaged", "a.pdf")
    with pytest.raises(satchel.InputTooLarge) as caught:
        app.session().send("word " * 9000)
    error = caught.value
    assert (error.code, error.backend, error.window) == ("context_overflow", "cloud", 4096)
    assert error.tokens > error.window
    provider.api_key = "made-up"
    with pytest.raises(satchel.BackendError) as caught:
        app.session().send("Hi")
    assert caught.value.code == "unauthorized"
    *_, last = app.session().stream("Hi")
    assert (last.type, last.exception.code) == ("error", "unauthorized")
    assert last.error == str(last.exception)
    with pytest.raises(satchel.SignInError):
        app.login(provider.base_url, "made-up")  # which is no Satchel server
    with pytest.raises(satchel.ConfigError):
        Satchel(make_home(tmp_path / "mistyped", more="vectros = true\n"))
    app.close()
    with pytest.raises(satchel.StoreError):
        app.sessions.list()


def test_devices_sign_in_sync_and_share_a_course(app, server, account, tmp_path):
    (teacher, key), (learner, token) = account("teacher", "--teacher"), account("learner")
    app.session("s").append("user", "Before signing in")
    assert (app.sync.outbox(limit=1)[0].parked, app.sync.retry()) == (False, 0)
    statuses = []
    app.sync.subscribe(statuses.append)
    assert app.login(server.url, lambda: token, moved=False, allow_http=False) == learner
    assert app.session("s").send("Hi").backend == "proxy"
    app.sync.flush(timeout=60)
    has(asdict(app.sync.now()), online=True, pending=0, paused=False, last_error=None)
    assert statuses[-1] == app.sync.status()
    assert set(app.session("s").delivery().values()) == {"synced"}

    with Satchel(make_home(tmp_path / "other")) as other:
        other.login(server.url, token)
        eventually(lambda: other.sessions.load("s") == app.sessions.load("s"))
        other.logout()
        other.login(server.url, key)
        other.topics.add_text("physics", INERTIA)
        course = other.topics.publish("physics")
        assert (course.name, other.topics.published()[0].up_to_date) == (f"{teacher}/physics", True)
        assert (
            other.topics.enrol("physics", learner) == other.topics.learners("physics") == [learner]
        )
        app.sync.now()
        assert app.topics.get(course.name).teacher == teacher
        with pytest.raises(satchel.NotPermitted):
            app.topics.add_text("physics", "Mine now")
        assert other.topics.unenrol("physics", learner) == []
        assert other.topics.unpublish("physics")


def test_a_script_reads_the_command_lines_json(cli, tmp_path):
    assert cli("ask", "-", "--session", "s", input="Hi") == f"{HELLO}\n"
    reply = cli("ask", "More", "--session", "s", "--max-tokens", "1", "--json")
    has(reply, session_id="s", text="Hello", status="truncated", backend="cloud")
    (info,) = cli("sessions", "list", "--json")
    assert (info["id"], datetime.fromisoformat(info["updated_at"]).tzinfo) == ("s", UTC)
    has(cli("sessions", "show", "s", "--all-branches", "--json")[0], role="user", content="Hi")
    has(cli("sessions", "search", "more", "-k", "1", "--json")[0], content="More")
    has(cli("status", "--json"), account=None, queued=0, parked=0)
    has(cli("outbox", "list", "--limit", "1", "--json")[0], parked=False)

    (tmp_path / "notes.txt").write_text(INERTIA)
    has(cli("topics", "add", "physics", tmp_path / "notes.txt", "--json"), added=["notes.txt"])
    has(cli("topics", "describe", "physics", "--rubric", *RUBRIC, "--json"), rubric=RUBRIC)
    has(cli("topics", "search", "physics", "inertia", "--json")[0], text=INERTIA)
    has(cli("progress", "physics", "--json")[0], mastery=0, current_step=RUBRIC[0])
    fact = ["drinks tea", "--entity", "learner", "--link", "at:Acme", "--meta", "by=cli"]
    has(cli("memory", "remember", *fact, "--valid-from", MILLIS_2020, "--json"), id=1, similar=[])
    has(cli("memory", "show", "f1", "--json"), metadata={"by": "cli"}, valid_from=MILLIS_2020)
    assert "drinks tea" in cli("memory", "recall", "tea")

    has(cli("export", tmp_path / "all.jsonl", "--json"), sessions=1, topics=1, facts=1)
    has(cli("backup", tmp_path / "backup.db", "--json"), path=str(tmp_path / "backup.db"))
    has(cli("sessions", "delete", "s", "--json"), id="s", deleted=True)
    has(cli("topics", "remove", "physics", "--json"), topic="physics", removed=True)
    has(cli("import", tmp_path / "all.jsonl", "--json"), added=1, messages=4, topics=1)
    has(cli("doctor", "--json")[0], check="config", status="ok")
    assert cli("sessions", "show", "absent", status=1) == ""
    assert cli("--version").startswith("satchel ")


def test_a_script_drives_the_chat_screen(cli, app):
    lines = ["One", "/checkpoint start", "/edit #1 Two", "/regenerate", "/restore start"]
    lines += [
        "/pin Be brief",
        "/strategy sliding_window 4",
        "/remember drinks tea",
        "/quit",
        "Unsent",
    ]
    assert HELLO in cli("chat", "--session", "s", input="\n".join(lines))
    chat = app.session("s")
    assert (contents(chat.messages()), len(chat.branches())) == (["One", HELLO], 3)
    assert list(chat.pins().values()) == ["Be brief"]
    assert chat.memory_strategy() == {"type": "sliding_window", "window_size": 4}
    assert app.memory.show(1).text == "drinks tea"


def test_an_operators_script_manages_the_server(cli, server, account):
    def operate(*args):
        return cli("server", *args, "--db", server.db)

    (teacher, token), (learner, _) = account("teacher", "--device", "desk"), account("learner")
    operate("teacher", teacher)
    cli("login", server.url, input=token)
    assert cli("ask", "Hi") == "Hello from the proxy.\n"
    cli("topics", "add", "physics", "--sample", "--no-wait")
    has(cli("topics", "publish", "physics", "--json"), name=f"{teacher}/physics", pending=0)
    operate("enrol", f"{teacher}/physics", learner)
    rosters = {each["course"]: each["learners"] for each in operate("courses", "--json")}
    assert (
        rosters[f"{teacher}/physics"] == cli("topics", "learners", "physics", "--json") == [learner]
    )
    has(operate("usage", teacher, "--days", "1", "--json")[0], calls=1, completion_tokens=4)
    has(operate("audit", teacher, "--limit", "1", "--json")[0], account=teacher, outcome="stop")
    (listed,) = operate("tokens", teacher, "--json")
    has(listed, account=teacher, device="desk", revoked_at=None)
    has(cli("sync", "--json"), online=True, pending=0, account=teacher)
    operate("revoke", listed["id"])
    has(cli("sync", "--json"), paused=True)
    cli("logout")


def test_a_client_speaks_the_servers_wire_formats(server, account):
    name, token = account("learner")
    ops = [["a", "note/1", "s", 1, '{"text":"theirs"}'], ["b", "note/1", "s", 2, '{"text":"mine"}']]
    end = [2, "435997aac8162bd3648d8176db500bc2"]
    with client_of(server.url, token) as client:

        def sync(route, **body):
            return client.post(f"/sync/v1/{route}", json={"nonce": "n", "account": name, **body})

        def frames(method, route, body=None):
            answer = client.request(method, f"/v1/proxy/{route}?nonce=n", json=body)
            return [
                each for each in map(json.loads, answer.iter_lines()) if each["type"] != "heartbeat"
            ]

        has(sync("whoami").json(), nonce="n", account=name)
        start = {"stream": "own", "cursor": [0, ""], "page_bytes": 1 << 20}
        sync("exchange", ops=ops[:1], **start)
        pushed = sync("exchange", ops=ops[1:], later_field=True, **start).json()
        has(pushed, diverged=False, verdicts=["accepted"], page=[ops[0], 0], cursor=end, head=2)
        has(sync("exchange", ops=ops[:1], **start).json(), verdicts=["duplicate"])
        has(sync("exchange", ops=[], **start | {"cursor": [1, "other"]}).json(), diverged=True)
        has(sync("wait", cursor=[0, ""], seconds=0).json(), end=end)
        assert sync("exchange", ops=[], account="another", **start).status_code == 403

        hello, window = frames("GET", "window")
        has(hello, type="hello", nonce="n")
        has(window, type="window", window=4096)
        asked = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        _, text, done = frames("POST", "chat", asked)
        assert (text["type"], text["text"], done["type"]) == ("text", "Hello", "done")
        client.headers["Authorization"] = "Bearer made-up"
        has(frames("GET", "window")[0], type="failure", nonce="n", kind="unauthorized")
        assert 'satchel_proxy_calls_total{outcome="length"}' in client.get("/metrics").text


def test_an_application_embeds_the_local_api(home):
    serve = command(home, "serve", "--port", "0", "--exit-with-stdin")
    with (
        started(serve, SATCHEL_API_TOKEN="made-up") as (process, told),
        client_of(told["url"], "made-up") as api,
    ):
        assert told["url"] == f"http://127.0.0.1:{told['port']}"
        assert httpx.get(f"{told['url']}/status", trust_env=False).status_code == 401
        with api.stream("GET", "/events") as response:
            news = events(response)
            has(next(news)["status"], backends=["cloud"], queued=0)
            assert api.post("/sessions", json={"id": "a/b", "title": "T"}).status_code == 201
            has(next(each for each in news if each["type"] == "change"), session_id="a/b")
        _use_a_session(api, "/sessions/a%2Fb")
        _use_the_rest(api)
        _use_openais_routes(api)
        process.stdin.close()
        assert process.wait() == 0


def _use_a_session(api, session):
    ask = {"json": {"content": "Hi", "max_tokens": 1}, "headers": {"Idempotency-Key": "k"}}
    response = api.post(f"{session}/messages", **ask)
    backend, token, done = events(response)
    has(backend, type="backend", backend="cloud")
    has(token, type="token", text="Hello")
    has(done["reply"], status="truncated", session_id="a/b")
    assert "event: token\n" in response.text
    assert (
        list(events(api.post(f"{session}/messages", **ask)))[-1]["reply"]["id"]
        == done["reply"]["id"]
    )
    question = response.headers["X-Satchel-Question"]
    api.post(f"{session}/messages/{question}/edit", json={"content": "Hey"}).raise_for_status()
    asked, answer = api.get(f"{session}/messages").json()
    has(asked, content="Hey", delivery="pending", versions=[question, asked["id"]])
    has(answer, content=HELLO, citations=[])
    assert api.get(f"{session}/reply").status_code == 204
    assert api.put(f"{session}/pins/style", json={"text": "Be brief"}).status_code == 204
    changed = api.patch(session, json={"metadata": {"zoom": 2}}).json()
    has(changed, title="T", metadata={"zoom": 2}, pins={"style": "Be brief"}, replying=False)
    has(api.get("/search", params={"q": "hey"}).json()[0], id=asked["id"])
    refused = api.post(f"{session}/messages", json={"content": 7})
    assert refused.status_code == 400
    has(refused.json()["error"], code="invalid_input", param="content")
    assert api.delete(session).status_code == 204
    missing = api.get(session)
    assert (missing.status_code, missing.json()["error"]["code"]) == (404, "not_found")


def _use_the_rest(api):
    has(api.put("/topics/physics/sources/a.txt", content=INERTIA).json(), added=["a.txt"])
    has(api.get("/topics/physics/search", params={"q": "inertia"}).json()[0], text=INERTIA)
    attempt = api.post(
        "/progress/physics/attempts", json={"step": "a", "verdict": "partial"}
    ).json()
    has(
        api.patch(f"/attempts/{attempt['id']}", json={"verdict": "correct"}).json(), overridden=True
    )
    fact = {"text": "drinks tea", "valid_from": MILLIS_2020, "db": "work"}
    has(api.post("/memory/remember", json=fact).json(), id=1, similar=[])
    recalled = api.post("/memory/recall", json={"query": "tea", "db": "work"}).json()
    has(recalled["facts"][0], text="drinks tea", valid_from=MILLIS_2020)
    has(api.post("/import", content=api.get("/export").content).json(), topics=0, unread={})
    assert api.get("/backup").content.startswith(b"SQLite format 3")


def _use_openais_routes(api):
    assert [model["id"] for model in api.get("/v1/models").json()["data"]] == ["auto", "cloud"]
    messages = [{"role": "user", "content": "Hi"}]
    first = api.post("/v1/chat/completions", json={"model": "auto", "messages": messages})
    has(first.json(), object="chat.completion", model="cloud")
    has(first.json()["usage"], completion_tokens=4)
    (choice,) = first.json()["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == (HELLO, "stop")
    messages += [choice["message"], {"role": "user", "content": "More"}]
    second = api.post("/v1/chat/completions", json={"messages": messages, "stream": True})
    assert second.headers["X-Satchel-Session"] == first.headers["X-Satchel-Session"]
    *chunks, last = (line[6:] for line in second.iter_lines() if line.startswith("data: "))
    deltas = [json.loads(chunk)["choices"][0]["delta"] for chunk in chunks]
    assert ("".join(delta.get("content", "") for delta in deltas), last) == (HELLO, "[DONE]")


def test_an_agent_uses_the_memory_over_mcp(home):
    with mcp_server(home, "--workspace") as request:

        def call(verb, **arguments):
            result = request("tools/call", name=f"satchel_{verb}", arguments=arguments)
            return "error" if result.get("isError") else json.loads(result["content"][0]["text"])

        has(call("remember", text="drinks tea", valid_from=MILLIS_2020), id=1, similar=[])
        has(call("revise", id="f1", text="drinks coffee"), id=2)
        has(call("recall", query="drinks", as_of=MILLIS_2020)["facts"][0], text="drinks tea")
        has(call("link", src="a", rel="r", dst="b"), opened=True)
        has(call("unlink", src="a", rel="r", dst="b"), closed=True)
        has(call("forget", id=2), id=2, forgotten=True)
        has(call("maintain"), purged=1)
        has(call("checkpoint"), generation=1)
        has(call("verify"), ok=True)
        has(call("workspace_describe", db="work", description="Plants"), db="work")
        has(call("workspace_find", query="plants")[0], db="work", facts=0)
        assert call("show", id=2) == "error"
