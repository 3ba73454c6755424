import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.transfer.conversation import Entry, visible_tree
from tests.transfer.exports import START, chatgpt, claude, node, texts

THREAD = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Weather?"}], "name": "learner"},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "type": "function"}]},
    {"role": "tool", "content": "Half an emoji: \ude00", "tool_call_id": "c"},
]


@pytest.mark.parametrize("name", ["chatgpt_conversations.json", "claude_conversations.json"])
def test_the_sample_exports_give_the_expected_threads(app, name):
    if not (shared := os.environ.get("SATCHEL_SAMPLE_DATA")):
        pytest.skip("SATCHEL_SAMPLE_DATA names no folder of sample data")
    folder = Path(shared, "exports")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))[name]
    report = app.data.import_(folder / name)
    assert {s.id: app.sessions.load(s.id) for s in app.sessions.list()} == expected["threads"]
    assert [each.name for each in report.skipped] == list(expected["skipped"])
    assert all(expected["skipped"][each.name] in each.reason for each in report.skipped)


def test_chatgpt_keeps_its_branches_times_title_and_model(app, file_of):
    chat = chatgpt("c", "Question", "First answer", title="A\ntitle")
    chat["mapping"]["again"] = node("n1", "assistant", "Again", 9, metadata={"model_slug": "o3"})
    app.data.import_(file_of([chat]))
    assert texts(app, "c") == ["Question", "First answer"]
    question, _, again = app.session("c").messages(all_branches=True)
    assert (again.parent_id, again.backend) == (question.id, "o3")
    assert again.created_at.timestamp() == START + 9
    info = app.sessions.get("c")
    assert info.title == "A title"
    assert (info.started_at.timestamp(), info.updated_at.timestamp()) == (START, START + 60)


@pytest.mark.parametrize(
    "hiding",
    [
        {"author": {"role": "tool"}},
        {"author": {"role": "system"}},
        {"recipient": "python"},
        {"channel": "analysis"},
        {"channel": "commentary", "metadata": {"is_thinking_preamble_message": True}},
        {"metadata": {"is_visually_hidden_from_conversation": True}},
        {"content": {"content_type": "thoughts", "text": "Hmm"}},
        {"content": {"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, None]}},
        {"content": None},
    ],
)
def test_what_chatgpt_did_not_show_is_left_out_of_the_thread(app, file_of, hiding):
    chat = chatgpt("c", "Question", "Unseen", "Next")
    chat["mapping"]["n2"]["message"] |= hiding
    app.data.import_(file_of([chat]))
    assert texts(app, "c", all_branches=True) == texts(app, "c") == ["Question", "Next"]


def test_chatgpts_widgets_become_their_text_in_replies_alone(app, file_of):
    marked = (
        'In \ue200entity\ue202["city","Lima"]\ue201 \ue200cite\ue202turn0\ue201. Yes【3†source】.'
    )
    app.data.import_(file_of([chatgpt("c", marked, marked)]))
    assert texts(app, "c") == [marked, "In Lima. Yes."]


def test_claude_keeps_branches_and_pasted_text_and_drops_reasoning(app, file_of):
    def message(id, parent, sender, minute, **more):
        at = f"2024-05-01T12:0{minute}:00+02:00"
        return {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": sender,
            "created_at": at,
        } | more

    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Fine."}]
    chat = claude(
        "c",
        message("b", "q", "assistant", 3, text="Hmm Fine.", content=blocks),
        message("a", "q", "assistant", 2, text="Older"),
        message("q", "0", "human", 1, text="Read:", attachments=[{"extracted_content": "Essay"}]),
    )
    app.data.import_(file_of([chat]))
    assert texts(app, "c") == ["Read:\n\nEssay", "Fine."]
    assert len(app.session("c").branches()) == 2
    assert app.session("c").messages()[0].created_at == datetime(2024, 5, 1, 10, 1, tzinfo=UTC)


def test_claudes_plain_text_stands_in_for_unknown_blocks_but_not_for_reasoning(app, file_of):
    text = "Seen\n```\nThis block is not supported on your current device yet.\n```\n"
    unknown = {"sender": "human", "text": text, "content": [{"type": "novel"}]}
    thinking = {"sender": "assistant", "text": "Hmm", "content": [{"type": "thinking"}]}
    app.data.import_(file_of([claude("c", unknown, thinking)]))
    assert texts(app, "c") == ["Seen"]


@pytest.mark.parametrize(
    "content",
    [
        THREAD,
        [THREAD],
        {"messages": THREAD},
        [{"messages": THREAD}],
        {"conversations": [{"messages": THREAD}]},
        "\n".join(map(json.dumps, THREAD)),
    ],
)
def test_a_message_list_is_kept_exactly_however_it_is_wrapped(app, file_of, content):
    app.data.import_(file_of(content))
    assert [app.sessions.load(each.id) for each in app.sessions.list()] == [THREAD]


@pytest.mark.parametrize("wrap", [lambda thread: thread, lambda thread: {"messages": thread}])
def test_each_line_of_message_lists_is_a_session(app, file_of, wrap):
    lines = [json.dumps(wrap(THREAD[:count])) for count in (2, 3)]
    app.data.import_(file_of("\n".join(lines)))
    assert [app.sessions.load(each.id) for each in app.sessions.list()] == [THREAD[:3], THREAD[:2]]


def test_a_log_of_messages_is_sorted_into_the_sessions_that_they_name(app, file_of):
    log = [
        {"session_id": id, "role": "user", "content": text, "timestamp": START * 1000}
        for id, text in [("a", "One"), ("b", "Two"), ("a", "Three")]
    ]
    app.data.import_(file_of("\n".join(map(json.dumps, log))))
    assert (texts(app, "a"), texts(app, "b")) == (["One", "Three"], ["Two"])
    assert app.sessions.get("a").started_at.timestamp() == START


def test_other_spellings_of_a_role_become_the_usual_one(app, file_of):
    thread = [{"role": role, "content": "Hi"} for role in ("User ", "model", "narrator")]
    app.data.import_(file_of({"id": "s", "messages": thread}))
    assert [each["role"] for each in app.sessions.load("s")] == ["user", "assistant", "narrator"]


KEYS = st.sampled_from("abcdefgh")


@given(st.dictionaries(KEYS, st.tuples(st.none() | KEYS, st.booleans())), st.none() | KEYS)
def test_any_graph_becomes_a_tree_with_every_shown_message_once(graph, pointer):
    graph = {"z": (None, True), **graph}
    entries = [
        Entry(key, parent, {"role": "user"} if shown else {}, None)
        for key, (parent, shown) in graph.items()
    ]
    ordered, leaf = visible_tree(entries, pointer, None)
    keys = [entry.key for entry in ordered]
    assert sorted(keys) == sorted(key for key, (_, shown) in graph.items() if shown)
    assert all(entry.parent in [None, *keys[:n]] for n, entry in enumerate(ordered))
    assert leaf in keys
