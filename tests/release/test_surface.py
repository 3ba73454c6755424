"""Today's surface holds all of each release's, and the comparison notices when it does not."""

import argparse
import os
from typing import Literal
from unittest import mock

import pytest
from pydantic import Field, create_model

from tests.release import surface
from tests.release.compatibility import as_text, breaks, from_text
from tests.release.processes import isolated


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    with mock.patch.dict(os.environ, isolated(folder)):
        return surface.describe(folder)


def test_what_a_release_offered_is_still_offered(release, offered):
    pinned = from_text((release.folder / "surface.txt").read_text("utf-8"))
    assert pinned
    if found := breaks(pinned, offered):
        pytest.fail("\n".join(["Programs for this release would break:", *found]), pytrace=False)


def compatible(old, new):
    return not breaks(from_text(as_text(old)), new)


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda a, b=1, *, c=None, **extra: 0, True),
        (lambda a=0, b=1, d=2, *, e=3, c=None, **others: 0, True),
        (lambda a, b=1, c=None, **extra: 0, True),
        (lambda a, *, c=None, **extra: 0, False),
        (lambda a, renamed=1, *, c=None, **extra: 0, False),
        (lambda a, d=2, b=1, *, c=None, **extra: 0, False),
        (lambda a, *, b=1, c=None, **extra: 0, False),
        (lambda a, /, b=1, *, c=None, **extra: 0, False),
        (lambda a, b=1, *, d, c=None, **extra: 0, False),
        (lambda a, b, *, c=None, **extra: 0, False),
        (lambda a, b=2, *, c=None, **extra: 0, False),
        (lambda a, b=1, *, c=None: 0, False),
    ],
)
def test_a_function_may_only_gain_optional_arguments(function, verdict):
    old = {"f": surface.arguments(lambda a, b=1, *, c=None, **extra: 0)}
    assert compatible(old, {"f": surface.arguments(function)}) is verdict
    assert not compatible(old, {"renamed": old["f"]})


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"--new": {}, "more": {"nargs": "*"}}, True),
        ({"file": {"nargs": "+"}, "--form": {"choices": "abc"}}, True),
        ({"more": {}}, False),
        ({"--new": {"required": True}}, False),
        ({"--form": {"choices": "a"}}, False),
        ({"--form": {"choices": "ab", "default": "a"}}, False),
        ({"--tag": {}}, False),
        ({"--tag": {"action": "append", "nargs": 2}}, False),
    ],
)
def test_a_command_may_only_accept_more(changes, verdict):
    def described(arguments):
        parser = argparse.ArgumentParser()
        for name, options in arguments.items():
            parser.add_argument(name, **options)
        return surface.commands("command", parser)

    old = {"file": {}, "--form": {"choices": "ab"}, "--tag": {"action": "append"}}
    assert compatible(described(old), described(old | changes)) is verdict


@pytest.mark.parametrize(
    ("verb", "changes", "verdict"),
    [
        ("takes", {"new": (create_model("New", needed=int) | None, None)}, True),
        ("takes", {"k": (int | None, Field(8, le=100))}, True),
        ("takes", {"new": int}, False),
        ("takes", {"k": (int, Field(9, le=64))}, False),
        ("takes", {"k": (int, Field(8, le=32))}, False),
        ("takes", {"mode": Literal["a"]}, False),
        ("takes", {"part": create_model("Part", text=str, needed=int)}, False),
        ("gives", {"new": int, "part": create_model("Renamed", text=str)}, True),
        ("gives", {"part": create_model("Part", renamed=str)}, False),
        ("gives", {"k": int | None}, False),
        ("gives", {"mode": Literal["a", "renamed"]}, False),
    ],
)
def test_a_body_may_only_accept_more_and_an_answer_only_gain_fields(verb, changes, verdict):
    def described(fields):
        schema = create_model("Body", **fields).model_json_schema()
        return {"route": surface.shape("body", schema, verb)}

    old = {
        "k": (int, Field(8, le=64)),
        "mode": Literal["a", "b"],
        "part": create_model("Part", text=str),
    }
    assert compatible(described(old), described(old | changes)) is verdict
