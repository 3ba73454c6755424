import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import ModelFileError, Rejected
from satchel_models.llama.template import ChatTemplate

EASY = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
NO_SYSTEM_AND_ALTERNATING = """
{% for m in messages %}
  {% if m.role != ['user', 'assistant'][loop.index0 % 2] %}{{ raise_exception('no') }}{% endif %}
  [{{ m.role }}]{{ m.content }}
{% endfor %}"""
DROPS_SYSTEM = "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}"
SYSTEM_ONLY_FIRST = """
{% if messages[0].role == 'system' %}{{ messages[0].content }}{% endif %}
{% for m in messages if m.role in ['user', 'assistant'] %}{{ m.content }}{% endfor %}"""
WITH_TOOLS = """{% for m in messages %}[{{ m.role }}]{% generation %}{{ m.content }}
{%- for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %}{% endgeneration %}{% endfor %}"""


def render(source, messages):
    return ChatTemplate(source, str).render(messages)


@pytest.mark.parametrize(
    "source", [EASY, NO_SYSTEM_AND_ALTERNATING, DROPS_SYSTEM, SYSTEM_ONLY_FIRST, WITH_TOOLS]
)
@given(roles=st.lists(st.sampled_from(["system", "user", "assistant", "tool", "call"]), max_size=6))
def test_every_message_reaches_the_prompt_in_order_whatever_the_template_refuses(source, roles):
    messages = [
        PromptMessage("assistant", "", (ToolCall("id", f"word{i}", "{}"),))
        if role == "call"
        else PromptMessage(role, f"word{i}")
        for i, role in enumerate(roles)
    ]
    text = render(source, messages)
    places = [text.index(f"word{i}") for i in range(len(roles))]
    assert places == sorted(places)


def test_roles_that_the_template_accepts_are_left_alone():
    messages = [PromptMessage(role, "x") for role in ("system", "assistant", "user", "user")]
    assert render(EASY, messages) == "[system]x[assistant]x[user]x[user]x"


@pytest.mark.parametrize(
    ("arguments", "rendered"),
    [('{"q": "é"}', '{"name": "find", "arguments": {"q": "é"}}'), ("{bad", "find({bad)")],
)
def test_tool_calls_use_the_templates_own_form_where_they_can(arguments, rendered):
    call = PromptMessage("assistant", "", (ToolCall("id", "find", arguments),))
    assert rendered in render(WITH_TOOLS, [PromptMessage("user", "x"), call])


KNOWS_TOOLS = """{% for t in tools %}[own]{{ t | tojson }}{% endfor %}
{% for m in messages %}[{{ m.role }}]{{ m.content }}{% for c in m.tool_calls %}
<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}{% endfor %}"""
FIND = Controls((Tool("find", "Finds MARK.", {"properties": {"MARK": {}}}),))
FOUND = [
    PromptMessage("system", "Be brief."),
    PromptMessage("user", "Where?"),
    PromptMessage("assistant", "", (ToolCall("toolu_1", "find", '{"q": "MARK"}'),)),
    PromptMessage("tool", "At MARK.", tool_call_id="toolu_1"),
]


@pytest.mark.parametrize(
    "source",
    [EASY, NO_SYSTEM_AND_ALTERNATING, DROPS_SYSTEM, SYSTEM_ONLY_FIRST, WITH_TOOLS, KNOWS_TOOLS],
)
def test_every_template_shows_the_tools_and_earlier_calls_in_one_form_and_as_text(source):
    text = ChatTemplate(source, lambda text: text.replace("MARK", "mark")).render(FOUND, FIND)
    call = '<tool_call>{"name": "find", "arguments": {"q": "mark"}}</tool_call>'
    for part in "Be brief.", "Finds mark.", call, "At mark.":
        assert text.replace("\n", "").count(part) == 1
    assert "MARK" not in text
    assert ("[own]" in text) == ("You can call" not in text) == (source == KNOWS_TOOLS)


def test_tools_that_may_not_be_called_are_not_shown():
    assert "Finds" not in ChatTemplate(EASY, str).render(FOUND, Controls(FIND.tools, "none"))


def test_the_schema_goes_with_the_last_question():
    text = ChatTemplate(EASY, str).render(FOUND, Controls(json=JsonFormat({"type": "null"})))
    assert (
        'Where?\n\nAnswer with JSON that follows this schema: {"type": "null"}[assistant]' in text
    )


def test_the_prompt_is_the_same_on_every_day():
    assert render("Today Date: {{ strftime_now('%d %b %Y') }}", []) == "Today Date: unknown"


def test_a_template_cannot_leave_its_sandbox():
    with pytest.raises(Rejected, match="unsafe"):
        render("{{ messages.__class__.__name__ }}", [])


def test_a_malformed_template_blames_the_file():
    with pytest.raises(ModelFileError, match="template is malformed"):
        render("{% for %}", [])


TRIMS = "{% for m in messages %}[{{ m.role }}]{{ m.content | trim }}[end]{% endfor %}[assistant]"
THINKS = TRIMS + "<think>"
CHANNELS = TRIMS.replace("]{{ m.c", "]{{ '[final]' if m.role == 'assistant' }}{{ m.c")
LEAVES_OPEN = CHANNELS.replace("[final]", "<think>")


@pytest.mark.parametrize(
    ("source", "opening"),
    [(TRIMS, ""), (THINKS, ""), (CHANNELS, "[final]"), (LEAVES_OPEN, "<think></think>")],
)
@pytest.mark.parametrize("start", ["It is", "It is \n", "", "a \ufdd1 b"])
def test_an_unfinished_reply_ends_the_prompt_with_its_own_text(source, opening, start):
    messages = [PromptMessage("user", "\ufdd1?"), PromptMessage("assistant", start)]
    text = ChatTemplate(source, str).render_unfinished(messages)
    assert text == f"[user]\ufdd1?[end][assistant]{opening}{start}"


@pytest.mark.parametrize(
    ("source", "roles"),
    [(EASY, []), (EASY, ["user"]), ("{{ messages[0].content }}", ["user", "assistant"])],
)
def test_what_cannot_be_continued_is_refused(source, roles):
    with pytest.raises(Rejected, match="continue"):
        ChatTemplate(source, str).render_unfinished([PromptMessage(role, "x") for role in roles])
