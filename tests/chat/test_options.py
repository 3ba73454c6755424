"""Tools, formats and sampling, as a caller gives them."""

import pytest
from pydantic import BaseModel

from satchel import InvalidInput
from satchel.chat.options import TurnOptions
from satchel.chat.schemas import mismatch
from satchel_models.controls import PLAIN
from tests.support.tools import CITY, json_format, tool


class Branch(BaseModel):
    twigs: list["Branch"]


def controls(**given):
    return TurnOptions.checked([], **given).controls


def nested(depth):
    return {"not": nested(depth - 1)} if depth else {}


REFUSED = [
    ({"tools": tool()}, "must be a list"),
    ({"tools": [print]}, r"tools\[0\] must be a dict"),
    ({"tools": [{"type": "function", "name": "flat"}]}, r"tools\[0\] must be a dict"),
    ({"tools": [tool(), tool("a b")]}, r"name of tools\[1\]"),
    ({"tools": [tool("a\n")]}, "1 to 64"),
    ({"tools": [tool(), tool()]}, "2 tools are named 'weather'"),
    ({"tools": [tool(f"t{n}") for n in range(129)]}, "the limit is 128"),
    ({"tools": [tool(description="x" * 20_001)]}, "the limit is 20,000"),
    ({"tools": [tool(strict="yes")]}, "true or false"),
    ({"tools": [tool(parameters={"type": "string"})]}, '"type": "object"'),
    ({"tools": [tool(parameters={"required": "city"})]}, r"at \$.required"),
    ({"tools": [tool()], "tool_choice": tool("wether")}, "'wether', but the tools are: weather"),
    ({"tools": [tool()], "tool_choice": "weather"}, "tool_choice must be"),
    ({"tool_choice": "required"}, "there are no tools"),
    ({"parallel_tool_calls": 1}, "true or false"),
    ({"response_format": "json"}, "response_format must be"),
    ({"response_format": Branch}, "model_json_schema"),
    ({"response_format": {"type": "json_object", "schema": CITY}}, "response_format must be"),
    ({"response_format": json_format("object")}, "as a dict"),
    ({"response_format": json_format({"type": "text"})}, r"at \$.type"),
    ({"response_format": json_format({"pattern": "("})}, r"at \$.pattern"),
    ({"response_format": json_format({"pattern": "(" * 900 + ")" * 900})}, r"at \$.pattern"),
    ({"response_format": json_format({"$schema": "http://["})}, "cannot be read"),
    ({"response_format": json_format({"enum": {1, 2}})}, "holds a set"),
    ({"response_format": json_format({"items": {"$ref": "#/$defs/a"}})}, "does not hold"),
    ({"response_format": json_format({"title": "x" * 100_000})}, "the limit is 100,000"),
    ({"response_format": json_format(nested(40))}, "more than 32 deep"),
    ({"stop": ""}, "empty"),
    ({"stop": [1]}, "must be a string"),
    ({"stop": list("abcdefghijklmnopq")}, "the limit is 16"),
    ({"stop": "x" * 257}, "the limit is 256"),
    ({"seed": 2**63}, "whole number"),
    ({"seed": True}, "whole number"),
    ({"top_p": float("nan")}, "from 0 to 1"),
]


def test_a_bad_option_is_refused_before_anything_is_stored(app, provider):
    for given, cause in REFUSED:
        with pytest.raises(InvalidInput, match=cause):
            app.session("s").send("Hi", **given)
    assert (app.sessions.list(), provider.requests) == ([], [])


def test_a_reference_is_never_fetched(provider, monkeypatch):
    asked = []
    monkeypatch.setattr(provider, "pages", lambda: asked.append(True) or {})
    schema = {"$ref": f"{provider.base_url}/models"}
    with pytest.raises(InvalidInput, match="nothing is fetched"):
        controls(response_format=json_format(schema))
    assert (mismatch({}, schema), asked) == (None, [])


@pytest.mark.parametrize(
    "schema",
    [
        Branch.model_json_schema(),
        {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"$ref": "#"}]},
        {"$schema": "urn:unheard-of", "properties": {"$ref": {"const": {"$ref": "data"}}}},
        {"pattern": r"^(?<word>\p{L}+)$"},
        {"$ref": "#"},
    ],
)
def test_a_schema_of_any_dialect_is_taken_and_can_be_checked_against(schema):
    assert controls(response_format=json_format(schema)).json.schema == schema
    assert mismatch({"twigs": []} if "$defs" in schema else "é", schema) is None


@pytest.mark.parametrize(("value", "broken"), [(0.07, None), (3, None), (0.075, "multipleOf")])
def test_a_multiple_is_judged_as_it_is_written(value, broken):
    assert mismatch(value, {"type": "number", "multipleOf": 0.01}) == broken


def test_options_that_ask_for_nothing_leave_the_request_plain():
    idle = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "stop": []}
    assert controls(**idle, response_format={"type": "text"}) == PLAIN


def test_allowed_tools_narrow_the_offer():
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [tool("b")]}}
    chosen = controls(tools=[tool("a"), tool("b")], tool_choice=choice)
    assert ([each.name for each in chosen.tools], chosen.tool_choice) == (["b"], "required")


def test_options_are_copied_and_come_back_from_the_journal_as_they_were():
    schema = {"description": "\ud83d\0"}
    given = {"tools": [tool(strict=True)], "tool_choice": tool(), "stop": "END", "seed": 0}
    options = TurnOptions.checked([], response_format=json_format(schema), **given)
    schema.clear()
    assert TurnOptions.load(options.dump()) == options
    assert options.controls.json.schema == {"description": "\ud83d\0"}
    assert TurnOptions.load('{"max_tokens": 5}') == TurnOptions(max_tokens=5)
