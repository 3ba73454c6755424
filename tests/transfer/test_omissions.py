"""What an import keeps of widgets and reports, and how it counts the rest."""

import json

import pytest

from satchel.cli import main
from tests.transfer.exports import chatgpt, claude, node, texts, zipped

REPORT = {"report_message": {"content": {"parts": ["# Bees\n\nMites.\ue200cite\ue202turn1\ue201"]}}}


def widget(kind, details):
    return f"\ue200{kind}\ue202{details}\ue201"


def formula(tex, name="math_block_widget_always_prefetch_v2"):
    return widget("genui", json.dumps({name: {"content": tex}}))


def with_message(chat, key, **fields):
    chat["mapping"][key]["message"] |= fields
    return chat


def researched(*later, metadata=None):
    metadata = metadata or {"chatgpt_sdk": {"widget_state": json.dumps(REPORT)}}
    chat = chatgpt("c", "Why?", "", *later)
    return with_message(chat, "n2", author={"role": "tool"}, metadata=metadata)


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        (formula("a^2 + b^2 = c^2"), "$$a^2 + b^2 = c^2$$"),
        (formula(r"\frac{a}{b} \neq θ", "math_block_widget_v9"), r"$$\frac{a}{b} \neq θ$$"),
        (formula("x", "math_inline_widget"), "$x$"),
        (widget("genui", r'{"math_block": {"content": "\frac{1}{2}"}}'), r"$$\frac{1}{2}$$"),
        (widget("genui", r'{"math_block": {"content": "\sqrt{2}"}}'), r"$$\sqrt{2}$$"),
        (widget("products", "turn0"), "- A ruler"),
    ],
)
def test_a_widget_with_words_or_a_formula_is_kept(app, file_of, marked, plain):
    references = [{"matched_text": widget("products", "turn0"), "alt": "- A ruler"}]
    chat = chatgpt("c", "Rule?", f"So: {marked} Yes.")
    with_message(chat, "n2", metadata={"content_references": references})
    assert app.data.import_(file_of([chat])).left_out == {}
    assert texts(app, "c")[1] == f"So: {plain} Yes."


@pytest.mark.parametrize(
    "metadata",
    [
        None,
        {"chatgpt_sdk": {"widget_state": REPORT}, "is_visually_hidden_from_conversation": True},
        {"chatgpt_sdk": {"tool_response_metadata": {"venus_widget_state": REPORT}}},
    ],
)
def test_a_research_report_is_a_reply_once(app, file_of, metadata):
    chat = researched("", "Done.", metadata=metadata)
    chat["mapping"]["n3"]["message"] = chat["mapping"]["n2"]["message"]
    app.data.import_(file_of([chat]))
    assert texts(app, "c", all_branches=True) == ["Why?", "# Bees\n\nMites.", "Done."]
    assert app.session("c").messages()[1].role == "assistant"


def test_a_canvas_is_kept_each_time_that_it_is_written_whole(app, file_of):
    calls = [
        ("create", {"name": "a", "type": "code/python", "content": "print(1)\n"}),
        ("update", {"updates": [{"pattern": "1", "replacement": "2"}]}),
        ("update", {"updates": [{"pattern": ".*", "replacement": "Anew"}]}),
    ]
    chat = chatgpt("c", "Write", *(json.dumps(call) for _, call in calls))
    for n, (verb, _) in enumerate(calls, 2):
        with_message(
            chat, f"n{n}", author={"role": "assistant"}, recipient=f"canmore.{verb}_textdoc"
        )
    assert app.data.import_(file_of([chat])).left_out == {"canvas_edits": 1}
    assert texts(app, "c") == ["Write", "```python\nprint(1)\n```", "Anew"]


def test_what_chatgpts_import_leaves_out_is_counted(app, file_of):
    marks = [widget("cite", "turn0"), widget("genui", '{"clock": {}}'), "[a](sandbox:/a.csv)"]
    chat = chatgpt("c", "Look", " ".join(marks))
    parts = [
        {"content_type": "image_asset_pointer", "asset_pointer": "sediment://f1"},
        {"content_type": "audio_asset_pointer"},
        "Look",
    ]
    files = [{"id": "f1", "mime_type": "image/png"}, {"id": "f2", "mime_type": "application/pdf"}]
    with_message(chat, "n1", content={"parts": parts}, metadata={"attachments": files})
    chat["mapping"] |= {
        "blank": node("n0", "system", ""),
        "rules": node("n0", "system", "Be kind."),
        "call": node("n1", "assistant", "1 + 1", recipient="python"),
        "result": node("call", "tool", "2"),
        "app": node("call", "tool", "", metadata={"chatgpt_sdk": {"widget_state": "{"}}),
        "thought": node("n1", "assistant", "Hm", channel="analysis"),
        "novel": node("n1", "assistant", "", content={"content_type": "hologram", "data": "x"}),
    }
    once = "pictures recordings citations instructions tool_calls tool_results reasoning"
    counts = dict.fromkeys([*once.split(), "unknown_content"], 1) | {"files": 2, "widgets": 2}
    assert app.data.import_(file_of([chat])).left_out == counts


def test_the_command_counts_for_claude_and_for_message_lists(app, file_of, capsys):
    blocks = [{"type": kind} for kind in ("thinking", "tool_use", "tool_use", "novel")]
    blocks += [{"type": "tool_use", "name": "artifacts"}, {"type": "text", "text": "Here."}]
    asked = {
        "sender": "human",
        "attachments": [{"file_name": "a.txt", "extracted_content": "Essay"}],
        "files": [{"file_name": "a.txt"}, {"file_name": "b.JPG"}],
    }
    chats = [
        claude("c", asked, {"sender": "assistant", "content": blocks}),
        {"messages": [{"role": "user", "content": "Hi"}], "tools": [{}]},
    ]
    path = file_of(zipped({"conversations.json": json.dumps(chats), "projects.json": "[{}]"}))
    main(["--home", str(app.home), "import", str(path)])
    assert capsys.readouterr().out.splitlines()[-1] == (
        "Left out: artifacts (1), other files (1), pictures (1), reasoning (1), tool calls (2), "
        "tool definitions (1), unknown content (1)."
    )


def test_a_reply_that_an_earlier_release_imported_without_its_formula_is_known(app, file_of):
    app.data.import_(file_of([chatgpt("c", "Rule?", "So:\n\n\n\nYes.", "Why?")]))
    thread = ["Rule?", f"So:\n\n{formula('x')}\n\nYes.", "Why?", f"As {formula('y')}"]
    for new in (1, 0):
        report = app.data.import_(file_of([chatgpt("c", *thread)]))
        assert (report.messages, report.left_out) == (new, {"formulas": 1})
    kept = ["Rule?", "So:\n\n\n\nYes.", "Why?", "As $$y$$"]
    assert texts(app, "c") == texts(app, "c", all_branches=True) == kept


def test_a_report_that_an_earlier_release_left_out_is_added_beside_the_thread(app, file_of):
    app.data.import_(file_of([researched("Thanks", "Welcome", metadata={"none": True})]))
    path = file_of([researched("Thanks", "Welcome", "More")])
    assert [app.data.import_(path).messages for _ in range(2)] == [2, 0]
    assert texts(app, "c") == ["Why?", "Thanks", "Welcome", "More"]
    assert texts(app, "c", all_branches=True).count("# Bees\n\nMites.") == 1
