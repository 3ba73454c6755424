import io
import json
import os
import re
import stat
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from satchel import InvalidInput, NotFound
from satchel.chat import sessions
from satchel.tutor import attempts
from tests.transfer.exports import texts

AWKWARD = "NUL \0, half an emoji \ud83d, a separator \u2028 and 中文"


def exported(app, **options):
    stream = io.StringIO()
    app.data.export(stream, **options)
    return stream.getvalue()


def with_numbered_ids(text):
    """Ids are minted anew by an import. What refers to them must follow."""
    numbers = {}
    return re.sub(
        r"\b[0-9a-f]{32}\b", lambda id: str(numbers.setdefault(id[0], len(numbers))), text
    )


@pytest.fixture
def full(app):
    app.topics.add_text("physics", "# Forces\n\nForce is mass times acceleration.", source="notes")
    app.topics.describe("physics", title="Physics", rubric=["State the law"])
    old = app.memory.remember("The lab is in room 4", entity="lab", tags=["home"])
    fact = app.memory.revise(old.id, "The lab is in room 7", entity="lab")
    app.memory.remember("A private fact", local_only=True)
    app.memory.link("lab", "part_of", "school")

    chat = app.session("lesson", topic="physics", mode="explain")
    question = chat.append("user", AWKWARD, name="learner")
    with sessions.edit(app._current().store, "lesson") as session:
        reply = {"backend": "local", "prompt_tokens": 0, "reasoning": "Hm", "fact_ids": [fact.uid]}
        plain = {"role": "assistant", "content": "Cut sh"}
        answer = session.append(plain, session.leaf, status="interrupted", reply=reply)
        session.set_field("summary", {"text": "So far", "through": question.id, "depth": 0})
        for private in (False, True):
            body = {"topic": "physics", "step": "State the law", "verdict": "correct"}
            body |= {"grader": "local", "message": question.id}
            attempt = attempts.record(session.transaction, body, local_only=private)
    app.progress.override(attempt, "incorrect")
    chat.checkpoint("first")
    chat.branch(question.id)
    chat.append("assistant", "Another answer")
    chat.branch(answer.id)
    chat.pin("rule", "Use SI units")
    chat.set_metadata("nested", {AWKWARD: [1, 2.5, None, True, AWKWARD]})
    chat.rename("A lesson")
    app.session("diary", local_only=True).append("user", "Dear diary")
    app.session("bare").pin("only", "a pin")
    app.sessions.save("emptied", [{"role": "assistant", "content": None, "tool_calls": []}])
    app.sessions.save("emptied", [])
    return app


def test_everything_survives_the_round_trip(full, other, tmp_path):
    sent = full.data.export(tmp_path / "all.jsonl")
    got = other.data.import_(tmp_path / "all.jsonl")
    assert (sent.sessions, sent.messages, sent.topics, sent.attempts, sent.facts) == (4, 5, 1, 2, 3)
    assert (got.added, got.messages, got.topics, got.attempts, got.facts) == (4, 5, 1, 2, 3)
    assert (got.skipped, got.unread) == ([], {})
    assert with_numbered_ids(exported(other)) == with_numbered_ids(exported(full))

    assert set(other.sessions.list()) == set(full.sessions.list())
    assert other.sessions.load("lesson") == full.sessions.load("lesson")
    assert other.topics.list() == full.topics.list()
    assert other.topics.chunks("physics") == full.topics.chunks("physics")
    here, there = other.session("lesson"), full.session("lesson")
    assert (here.pins(), here.metadata()) == (there.pins(), there.metadata())
    question, answer = here.messages()
    assert (here.checkpoints(), here.summary()) == ({"first": answer.id}, "So far")
    assert other.memory.show(answer.fact_ids[0]).text == "The lab is in room 7"
    graded = [
        replace(each, id="", message_id=question.id) for each in full.progress.attempts("physics")
    ]
    assert [replace(each, id="") for each in other.progress.attempts("physics")] == graded


def test_an_export_is_no_news_to_its_own_store_or_a_second_time(full, other, file_of):
    path = file_of(exported(full))
    other.data.import_(path)
    for app in (full, other):
        before = (app.sync.status().pending, exported(app))
        report = app.data.import_(path)
        assert (report.unchanged, report.topics, report.attempts, report.facts) == (4, 0, 0, 0)
        assert (app.sync.status().pending, exported(app)) == before


def test_what_was_local_only_never_reaches_the_outbox(full, other, file_of):
    other.data.import_(file_of(exported(full, sessions=["diary"])))
    assert (texts(other, "diary"), other.sync.status().pending) == (["Dear diary"], 0)
    other.sessions.clear("diary")
    other.session("diary").append("user", "Shared")
    (skipped,) = other.data.import_(file_of(exported(full, sessions=["diary"]))).skipped
    assert (skipped.name, texts(other, "diary", all_branches=True)) == ("diary", ["Shared"])


def test_an_export_holds_no_token_and_nothing_deleted(full, server):
    token = server.add_user("exporter")
    full.login(server.url, token)
    full.sessions.clear("diary")
    full.memory.forget(full.memory.remember("To be forgotten").id)
    text = exported(full)
    assert [each for each in (token, server.url, "Dear diary", "forgotten") if each in text] == []


def test_chosen_sessions_come_alone(full):
    records = map(json.loads, exported(full, sessions=["bare"]).splitlines())
    assert [record["type"] for record in records] == ["header", "session", "end"]


def test_damage_to_an_export_is_named(full, other, file_of):
    header, *body, _end = exported(full).splitlines(keepends=True)
    with pytest.raises(InvalidInput, match=r"version 2.*Upgrade"):
        other.data.import_(file_of(header.replace("1", "2") + "".join(body)))
    with pytest.raises(InvalidInput, match="first line"):
        other.data.import_(file_of("".join(body)))
    assert other.sessions.list() == []
    path = file_of(header + "".join(body).replace('"interrupted"', '"odd"'))
    report = other.data.import_(path)
    assert [(each.name, each.reason[:17]) for each in report.skipped] == [
        ("lesson", "messages.1.status")
    ]
    assert (report.added, "cut off" in report.unread[str(path)]) == (3, True)


def test_a_damaged_memory_is_skipped_and_the_rest_is_imported(full, other, file_of):
    report = other.data.import_(file_of(exported(full).replace('"A private fact"', "null")))
    (skipped,) = report.skipped
    assert (skipped.title, report.facts, report.added) == ("default", 0, 4)
    assert "text" in skipped.reason
    assert "Nothing was imported" not in skipped.reason


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"sessions": ["absent"]}, NotFound),
        ({"sessions": "bare"}, InvalidInput),
        ({"format": "csv"}, InvalidInput),
    ],
)
def test_a_refused_export_leaves_the_former_file(app, tmp_path, options, error):
    (tmp_path / "out").write_text("former")
    with pytest.raises(error):
        app.data.export(tmp_path / "out", **options)
    assert (tmp_path / "out").read_text() == "former"


@pytest.mark.parametrize("verb", ["export", "backup"])
def test_a_file_is_private_and_never_one_of_satchels_own(app, tmp_path, verb):
    write = getattr(app.data, verb)
    write(tmp_path / "out")
    assert os.name == "nt" or stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600
    for path, cause in [
        (app.home / "satchel.db", "own files"),
        (tmp_path, "a folder"),
        (tmp_path / "absent" / "out", "folder exists"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            write(path)


def test_markdown_shows_the_active_thread_and_keeps_a_replys_formatting(full):
    full.session("lesson").append("assistant", "Use **force**:\n\n```c\n#include <math.h>\n```")
    html = MarkdownIt().render(exported(full, format="markdown", sessions=["lesson"]))
    for part in ("<h1>A lesson</h1>", "Use SI units", "Cut sh", "1 more on other", "<strong>force"):
        assert part in html
    assert "Another answer" not in html


@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "![pixel](https://example.org/p.png)",
        "[click](javascript:alert(1))",
        "[Last]: https://example.org",
        "```\nnever closed",
        "````\n<!-- hidden",
        "\x1b[2Jcleared\r# Forged",
        ">" * 30 + " <img src=x>",
    ],
)
def test_no_text_runs_fetches_or_reaches_beyond_its_message(app, role, text):
    chat = app.session("s")
    chat.append(role, text)
    chat.append("user", "[Last]")
    chat.rename("<b>[a](b)</b>")
    markdown = exported(app, format="markdown")
    html = MarkdownIt().render(markdown)
    assert not re.search(r"<(script|img|a|b|!--)\b|\x1b", html)
    assert (html.count("<h1>"), html.count("<h2>")) == (1, 2)
    assert html.endswith("<blockquote>\n<p>[Last]</p>\n</blockquote>\n")
    assert "javascript" not in text or "```text" in markdown


def test_what_a_person_typed_is_shown_as_typed(app):
    app.session("s").append("user", "2*3*4 in __init__")
    assert "2*3*4 in __init__" in MarkdownIt().render(exported(app, format="markdown"))
