import json
import random
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator, Draft202012Validator

from satchel_models.errors import Unsupported
from satchel_models.llama.grammar.patterns import FORMATS
from satchel_models.llama.grammar.rules import Position
from satchel_models.llama.grammar.schemas import json_value
from tests.models.llama.schemas import MODELS, SCHEMAS, validate

BYTES = [*range(256), *b'",]}' * 12]  # so that strings and lists end now and then
ORDERS = [random.Random(seed).sample(BYTES, len(BYTES)) for seed in range(100)]


def wander(schema, count=6):
    """Random texts of the grammar, each broken off somewhere and finished by its ending."""
    start, chance = Position(json_value(schema)), random.Random(0)
    for _ in range(count):
        place, written = start, b""
        for _ in range(chance.randrange(120)):
            byte = next((b for b in chance.choice(ORDERS) if place.after([b])), None)
            if byte is None:
                break
            place, written = place.after([byte]), written + bytes([byte])
        yield (written + place.ending).decode()


def accepts(schema, text):
    return Position(json_value(schema)).accepts(text.encode())


def string(**keywords):
    return {"type": "string", **keywords}


OTHERS = {
    "merged": {
        "allOf": [{"$ref": "#/definitions/a~1b"}, {"properties": {"n": {"maximum": 3}}}],
        "definitions": {"a/b": {"properties": {"n": {"minimum": 2}}, "required": ["n", "m"]}},
    },
    "itself": {"type": "array", "items": {"$ref": "#"}, "maxItems": 2},
    "each other": {
        "$ref": "#/$defs/a",
        "$defs": {
            "a": {"anyOf": [{"$ref": "#/$defs/b"}, {"type": "boolean"}]},
            "b": {"type": "array", "items": {"$ref": "#/$defs/a"}, "minItems": 2},
        },
    },
    "tagged and recursive": {
        "type": "object",
        "oneOf": [
            {"properties": {"of": {"$ref": "#"}, "op": {"const": "-"}}, "required": ["of", "op"]},
            {"properties": {"op": {"enum": ["x", "y"]}}, "required": ["op"]},
        ],
    },
    "tuple and rest": {"prefixItems": [{"const": 1}, True], "items": string(), "minItems": 3},
    "closed tuple": {"prefixItems": [{"type": "null"}] * 3, "items": False, "minItems": 1},
    "enum within bounds": {"type": "integer", "enum": [1, 7, "7", 12, True], "minimum": 5},
    "keys by pattern": {"patternProperties": {"^x[0-3]$": {"type": "null"}}, "minProperties": 3},
    "forbidden property": {"properties": {"a": False, "b": True}, "minProperties": 1},
    "few unique": {"items": {"type": "integer", "minimum": 0, "maximum": 3}, "uniqueItems": True},
    "unique numbers": {"items": {"minimum": 1, "maximum": 1.2}, "uniqueItems": True, "minItems": 3},
    "negated classes": string(pattern=r"^[^\W\d]\D\S.[^a-y]$"),
    "anchored branches": string(pattern=r"^a|b$|(^c+$)", maxLength=4),
}


@pytest.mark.parametrize("name", SCHEMAS | OTHERS)
def test_a_value_is_valid_wherever_it_is_made_to_end(name):
    schema = (SCHEMAS | OTHERS)[name]
    for text in wander(schema):
        validate(text, schema)


@pytest.mark.parametrize("model", MODELS)
def test_pydantic_takes_what_its_schema_gives(model):
    for text in wander(model.model_json_schema(), 2):
        assert isinstance(model.model_validate_json(text), model)


@pytest.mark.parametrize(
    "name", sorted(Draft202012Validator.FORMAT_CHECKER.checkers.keys() & FORMATS)
)
def test_a_format_is_kept(name):
    for text in wander(string(format=name)):
        Draft202012Validator.FORMAT_CHECKER.check(json.loads(text), name)


def test_a_tuple_may_be_written_as_older_drafts_have_it():
    schema = {"items": [{"type": "null"}, {"type": "boolean"}], "additionalItems": False}
    assert all(Draft7Validator(schema).is_valid(json.loads(text)) for text in wander(schema))
    assert accepts(schema, "[null, true]")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Person", r'{"name": "Zoë \"Z\" \u00e9\ud83d\ude00 🙂", "age": -3, "hobbies": ["a","b"]}'),
        ("Tree", '{"label":"","children":[{"label":"x","children":[],"twin":null}],"twin":null}'),
        ("Pets", '{"pets": [{"kind": "dog", "colour": "蓝"}, {"kind": "cat", "lives": 9}]}'),
        ("empty", '[{"a": {"b": [6.02e23, null]}, "c": false}, "d"]'),
        ("empty", "[" * 20 + "]" * 20),
        ("tagged and recursive", '{"of": {"of": {"op": "y"}, "op": "-"}, "op": "-"}'),
        ("optional", "{}"),
        ("optional", '{"b": {"c": [1.5]}}'),
        ("each other", "[[true, false], true]"),
        ("few unique", "[3, 0, 2, 1]"),
        ("enum within bounds", "12"),
    ],
)
def test_the_model_may_write_an_ordinary_valid_value(name, text):
    assert accepts((SCHEMAS | OTHERS)[name], text)


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({}, '{"a": 1, "\\u0061": 2}'),
        ({"properties": {"a": {"type": "null"}}, "additionalProperties": True}, '{"a":null,"a":1}'),
        ({}, '"two\nlines"'),
        ({}, r'"\ud83d"'),
        ({}, "1e999"),
        ({}, "[" * 40 + "]" * 40),
        ({}, "[1,  2]"),
        ({"uniqueItems": True}, "[1, 1.0]"),
        ({"exclusiveMaximum": 1}, "0.99999999999999999"),
        (string(format="date"), '"2023-02-29"'),
    ],
)
def test_what_only_looks_valid_is_kept_out(schema, text):
    assert not accepts(schema, text)


def test_references_that_double_at_every_level_are_followed_once():
    levels = {str(n + 1): {"allOf": [{"$ref": f"#/$defs/{n}"}] * 2} for n in range(40)}
    assert accepts({"$ref": "#/$defs/40", "$defs": {"0": {"type": "null"}, **levels}}, "null")


tenths = st.integers(-300, 300).map(lambda n: n / 10)


@settings(max_examples=25, deadline=None)
@given(low=tenths, width=tenths, step=st.sampled_from([0.1, 0.25, 3]), whole=st.booleans())
def test_exactly_the_numbers_within_the_bounds_are_allowed(low, width, step, whole):
    high = round(low + abs(width) + 4, 1)
    kind = "integer" if whole else "number"
    schema = {"type": kind, "exclusiveMinimum": low, "maximum": high, "multipleOf": step}
    start = Position(json_value(schema))
    for value in {low, high, 0, *(round(low + n / 2) for n in range(-2, 9))}:
        valid = low < value <= high and Fraction(str(value)) % Fraction(str(step)) == 0
        assert start.accepts(f"{value:g}".encode()) == (valid and not (whole and value % 1))


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"not": {"type": "null"}}, "`not`"),
        ({"properties": {"a": {"if": True}}}, "`if`"),
        ({"$ref": "https://example.invalid/schema.json"}, "`$ref`"),
        ({"$ref": "#/$defs/missing"}, "`$ref`"),
        ({"anyOf": [{"$ref": "#"}, {"type": "null"}]}, "`$ref`"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, "`oneOf`"),
        ({"anyOf": [string(pattern="(?=a)"), {"type": "null"}]}, "pattern"),
        (string(pattern=r"(a)\1"), "pattern"),
        (string(pattern="(?i)a"), "pattern"),
        (string(pattern=r"\p{L}"), "pattern"),
        (string(pattern="[[:alpha:]]"), "pattern"),
        (string(format="regex"), "`format`"),
        (string(minLength=10**12), "minLength"),
        (string(minLength="3"), "`minLength`"),
        ({"type": "text"}, "`type`"),
        ({"minimum": 0, "exclusiveMinimum": True}, "`exclusiveMinimum`"),
        ({"multipleOf": 0}, "`multipleOf`"),
        ({"properties": {"a": "string"}}, "where a schema should stand"),
        ({"properties": {"a": {}, "b": {}}, "maxProperties": 1}, "`maxProperties`"),
        ({"type": "integer", "minimum": 0.2, "maximum": 0.8}, "no value"),
        ({"properties": {"next": {"$ref": "#"}}, "required": ["next"]}, "no value"),
        ({"enum": []}, "no value"),
    ],
)
def test_what_cannot_be_promised_is_refused_by_name(schema, named):
    with pytest.raises(Unsupported, match=re.escape(named)):
        json_value(schema)
