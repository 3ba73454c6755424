"""What a release is made to store. The tests name its parts, so it only ever grows."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from tests.release.processes import TEXT_ONLY, Driver, make_home, server_in
from tests.support.homes import cloud, config_text
from tests.support.provider import MockProvider
from tests.support.waiting import eventually

HALF_EMOJI = "\ud83d"
ODD_TEXT = f"Größe, 重力, привет, 🍎, a NUL \0 and half an emoji {HALF_EMOJI}"
RUBRIC = ["Explain inertia", "Explain friction"]
INERTIA = "Inertia is the resistance of a body to any change in its velocity."
FRICTION = "Friction opposes sliding between two surfaces that touch."
MITOSIS = "Mitosis divides one nucleus into two. Zellteilung heißt 细胞分裂."
SUMMARY = "The learner counted sheep."
YEAR_2020 = datetime(2020, 1, 1, tzinfo=UTC)  # valid whatever the clock says in a test
RECEIPT = {"text": "Count this only once", "idempotency_key": "receipt-1"}
TOOL_CALL = {
    "id": "call-1",
    "type": "function",
    "function": {"name": "weather", "arguments": '{"city": "Tromsø"}'},
}


def token_of(account):
    return f"satchel_made-up-for-{account}"


def write(source, folder, scratch):
    """Fill a folder, using the code of `source`. Returns the addresses that were in use."""
    with MockProvider() as provider, Driver(scratch, source) as old:
        config = config_text(upstream=cloud(provider)) + TEXT_ONLY
        server = server_in(scratch / "server", config, source.env)
        old.add_user(server.db, "teacher", "--teacher")
        old.add_user(server.db, "learner", "--device", "laptop")
        old.add_user(server.db, "former")
        listed = json.loads(old.run("server", "tokens", "former", "--json", "--db", server.db).out)
        old.run("server", "revoke", listed[0]["id"], "--db", server.db)

        home = make_home(folder / "home", ["proxy", "cloud"], cloud=cloud(provider))
        _crash(source, folder / "crashed", scratch, provider)
        with old.open(home) as app:
            with server:
                app.login(server.url, token_of("learner"))
                app.login(server.url, token_of("teacher"))  # a further account, in the same home
                _teach(app)
                app.login(server.url, token_of("learner"))
                app.sync.now()
                _remember(app.memory)
                _chat(app, provider)
                _study(app, provider)
                assert app.sync.now().pending == 0
                with old.open(make_home(scratch / "phone")) as phone:
                    phone.login(server.url, token_of("learner"))
                    phone.session("elsewhere").append("user", "Typed on the phone")
                    assert phone.sync.now().pending == 0
            provider.stop()
            _go_on_offline(app)
        _embed(source, home, scratch)
        with old.open(home) as app:
            app.memory.checkpoint()
            app.data.backup(folder / "backup.db")
            app.data.export(folder / "export.jsonl")
        facts = old.run("--home", home, "memory", "export", "--history").out
        (folder / "memory.jsonl").write_text(facts, "utf-8")
        old.check_imports()

    (folder / "server").mkdir()
    (folder / "server/server.toml").write_text(config, "utf-8")
    with closing(sqlite3.connect(server.folder / "server.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(server.folder / "server.db", folder / "server")
    return {"server_url": server.url, "provider_url": provider.base_url}


def _teach(app):
    app.topics.add_text("physics", INERTIA, source="inertia")
    app.topics.add_text("physics", "Friction is caused by phlogiston.", source="friction")
    app.topics.describe("physics", title="Mechanics", rubric=RUBRIC)
    app.topics.publish("physics")
    app.topics.enrol("physics", "learner")
    app.topics.add_text("physics", FRICTION, source="friction")
    app.topics.publish("physics")
    app.session("planning").append("user", "Set a quiz for Monday")
    assert app.sync.now().pending == 0


def _remember(memory):
    home = memory.remember(
        "lives in Lisbon",
        entity="learner",
        tags=["home"],
        links=[("studies_at", "Académie")],
        metadata={"source": "chat"},
        valid_from=YEAR_2020,
    )
    memory.revise(home.id, "lives in Zürich", valid_from=datetime(2023, 1, 1, tzinfo=UTC))
    memory.forget(memory.remember("owns a purged parrot").id)
    memory.maintain()
    memory.forget(memory.remember("owns a forgotten ferret", valid_from=YEAR_2020).id)
    memory.remember(
        "keeps a secret diary",
        links=[("kept_in", "drawer")],
        entity="diary",
        valid_from=YEAR_2020,
        local_only=True,
    )
    memory.link("learner", "plays", "chess")
    memory.link("learner", "plays", "oboe")
    memory.unlink("learner", "plays", "oboe")
    work = memory.named("work")
    work.describe("Notes on the greenhouse", tags=["plants"], owner="learner")
    work.remember("tomatoes are watered at dawn 🍅", entity="greenhouse", valid_from=YEAR_2020)


def _chat(app, provider):
    provider.reply = "Gravity pulls it."
    chat = app.session("branches")
    chat.send("Why does an apple fall?")
    chat.checkpoint("start")
    chat.send("And a feather?")
    provider.reply = "So does a hammer."
    chat.edit(chat.messages()[-2].id, "And a hammer?").reply()
    kept = chat.messages()[-1]
    provider.reply = "<think>Mass cancels.</think>Just as fast."
    chat.regenerate().reply()
    chat.checkpoint("later")
    chat.switch(kept.id)  # so that the active branch is not the newest
    chat.rename("Äpfel 🍎")
    chat.pin("style", "Answer in SI units.")
    chat.pin("odd", ODD_TEXT)
    chat.pin("dropped", "No longer wanted")
    chat.unpin("dropped")
    chat.set_metadata("view", {"zoom": 1.5, "tabs": ["α", None, HALF_EMOJI]})
    chat.set_metadata("dropped", 1)
    chat.set_metadata("dropped", None)

    app.sessions.save(
        "tools",
        [
            {"role": "system", "content": "Use the tools."},
            {"role": "user", "content": [{"type": "text", "text": "Is it snowing?"}]},
            {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
            {"role": "tool", "content": "-3 °C", "tool_call_id": "call-1"},
        ],
    )
    app.session("tools").append("user", ODD_TEXT, datetime(2001, 2, 3, tzinfo=UTC), name="learner")

    chat = app.session("summarised", memory=False)
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    for number in range(3):
        chat.append("user", f"Sheep number {number}")
        chat.append("assistant", "Counted.")
    provider.reply = SUMMARY
    chat.warm()

    provider.reply = "One two three four."
    chat = app.session("interrupted")
    chat.send("Be brief", max_tokens=2)
    stream = _held(chat, provider, backend="cloud")
    stream.stop()
    provider.release()

    app.session("receipt").send(**RECEIPT)
    app.session("private", local_only=True).append("user", "The combination is marmalade")
    app.session("deleted").append("user", "An erased zeppelin")
    app.session("reused").append("user", "An erased airship")
    app.session("deleted-offline").append("user", "An erased balloon")
    app.sync.now()
    app.sessions.clear("deleted")
    app.sessions.clear("reused")
    app.session("reused").append("user", "A second life")


def _study(app, provider):
    app.topics.add_text("biology", "Cells arise by spontaneous generation.", source="cells")
    app.topics.add_text("biology", "An erased appendix.", source="appendix")
    app.topics.describe("biology", title="Life — 生命", rubric=["Describe mitosis"])
    app.sync.now()
    app.topics.add_text("biology", f"# Division\n\n{MITOSIS}", source="cells")
    app.topics.remove("biology", "appendix")

    provider.reply = "What resists? [PREREQUISITE_GAP: Unit vectors]"
    app.session("lesson", topic="physics", mode="socratic").send("What is inertia?")
    answers = ["Go on.", '{"verdict": "incorrect", "feedback": "Not quite."}']
    provider.reply = lambda _: answers.pop(0)
    exam = app.session("exam", topic="physics", validation_target=RUBRIC[0])
    app.progress.override(exam.send("It resists change").grade.attempt_id, "correct")
    app.progress.record("physics", RUBRIC[0], "correct")


def _go_on_offline(app):
    app.sessions.clear("deleted-offline")
    app.session("branches").set_metadata("unsent", True)
    app.topics.add_text("biology", "Osmosis moves water across a membrane.", source="water")
    app.progress.record("biology", "Describe mitosis", "partial")
    app.memory.remember("prefers evening lessons", entity="learner")
    reply = app.session("queued").send("Asked in a tunnel", max_tokens=2, context="On a train")
    assert reply.status == "queued"


def _embed(source, home, scratch):
    """Most stores hold vectors. The tests leave them unused, so only this step needs the model."""
    config = home / "config.toml"
    text = config.read_text("utf-8")
    config.write_text(text.replace(TEXT_ONLY, ""), "utf-8")
    with Driver(scratch, source, HF_HUB_OFFLINE="0") as old, old.open(home) as app:
        assert app.wait_indexed()
    config.write_text(text, "utf-8")


def _crash(source, home, scratch, provider):
    """Killed in the middle of a reply, which leaves a write-ahead log and an open turn."""
    provider.reply = "Cut short here."
    with Driver(scratch, source) as old:
        app = old.open(make_home(home, ["cloud"], cloud=cloud(provider)))
        _held(app.session("crashed"), provider)
        eventually(lambda: b"Cut short" in (home / "satchel.db-wal").read_bytes())
        app.session("crashed").rename("Crashed")  # waits until that text is committed
    provider.release()


def _held(chat, provider, **options):
    """A turn that has had two tokens, and gets no more."""
    provider.hold_after = 2
    stream, tokens = chat.stream("Tell me more", **options), 0
    while tokens < 2:
        tokens += stream.__next__().type == "token"
    return stream
