"""What a caller may ask of a turn, checked. Tools and formats come in OpenAI's shapes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Self, TypedDict

from pydantic import Field

from satchel.base.errors import InvalidInput
from satchel.base.limits import Rule, check_json, check_text, whole_number
from satchel_models.controls import PLAIN, Controls, JsonFormat, JsonSchema, Tool

MAX_TOOLS = 128
MAX_DESCRIPTION_CHARS = 20_000
MAX_SCHEMA_CHARS = 100_000
MAX_STOPS = 16
MAX_STOP_CHARS = 256

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FLAG = Rule[bool | None](bool | None, "{what} must be true or false.")
_RULES: dict[str, Callable[[str, object], object]] = {
    "max_tokens": whole_number(1, 1_000_000),
    "temperature": Rule(
        Annotated[float, Field(ge=0, le=2)], "{what} must be a number from 0 to 2."
    ),
    "context": check_text,
    "seed": whole_number(-(2**63), 2**63 - 1),
    "top_p": Rule(Annotated[float, Field(ge=0, le=1)], "{what} must be a number from 0 to 1."),
}

_TOOL_SHAPE = '{"type": "function", "function": {"name": …, "parameters": SCHEMA}}'
_CHOICE_SHAPES = '"auto", "none", "required" or {"type": "function", "function": {"name": …}}'
_FORMAT_SHAPES = (
    '{"type": "text"}, {"type": "json_object"} or '
    '{"type": "json_schema", "json_schema": {"name": …, "schema": SCHEMA}}'
)


class ControlOptions(TypedDict, total=False):
    """Each means what it does in OpenAI's chat completions."""

    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    response_format: Mapping[str, Any] | None
    stop: str | Sequence[str] | None
    seed: int | None
    top_p: float | None


@dataclass(frozen=True, slots=True)
class TurnOptions:
    max_tokens: int | None = None
    temperature: float | None = None
    backend: str | None = None
    context: str | None = None
    opens: bool = False  # nothing was asked: the turn follows the thread's end, if it has one
    hand_in: bool = False  # the text answers the open question, and is not mere chat
    controls: Controls = PLAIN

    @classmethod
    def checked(cls, backends: Sequence[str], **given: Any) -> Self:
        """From a caller's keyword arguments. They are copied, so the caller may change them."""
        for name, rule in _RULES.items():
            if given.get(name) is not None:
                rule(name, given[name])
        if (backend := given.get("backend")) not in (None, *backends):
            known = ", ".join(backends)
            raise InvalidInput(f"There is no backend {backend!r}. Use one of: {known}.")
        controls = _controls(
            **{key: given.pop(key, None) for key in ControlOptions.__annotations__}
        )
        return cls(hand_in=bool(given.pop("hand_in", False)), controls=controls, **given)

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, text: str) -> Self:
        try:
            saved = json.loads(text)
            if asked := saved.get("controls"):
                asked["tools"] = tuple(Tool(**tool) for tool in asked["tools"])
                asked["json"] = asked["json"] and JsonFormat(**asked["json"])
                saved["controls"] = Controls(**asked | {"stop": tuple(asked["stop"])})
            return cls(**saved)
        except (ValueError, TypeError, LookupError, AttributeError):
            return cls()  # the question matters more than its damaged options


def _controls(
    *,
    tools: object,
    tool_choice: object,
    parallel_tool_calls: object,
    response_format: object,
    stop: object,
    seed: int | None,
    top_p: float | None,
) -> Controls:
    controls = Controls(json=_format(response_format), stop=_stops(stop), seed=seed, top_p=top_p)
    parallel = _FLAG("parallel_tool_calls", parallel_tool_calls)
    with_tools = _choosing(
        replace(controls, tools=_tools(tools), parallel_calls=parallel), tool_choice
    )
    return with_tools if with_tools.tools else controls  # providers refuse a choice among none


def _tools(given: object) -> tuple[Tool, ...]:
    if given is None:
        return ()
    if not isinstance(given, list | tuple):
        raise InvalidInput(f"tools must be a list, each like {_TOOL_SHAPE}.")
    if len(given) > MAX_TOOLS:
        raise InvalidInput(f"There are {len(given):,} tools; the limit is {MAX_TOOLS}. Give fewer.")
    tools = tuple(_tool(f"tools[{index}]", each) for index, each in enumerate(given))
    for name, times in Counter(tool.name for tool in tools).items():
        if times > 1:
            raise InvalidInput(f"{times} tools are named {name!r}. Give each a name of its own.")
    return tools


def _tool(what: str, given: object) -> Tool:
    match given:
        case {"type": "function", "function": {"name": name, **function}}:
            parameters = _schema(f"parameters of {what}", function.get("parameters"))
            if parameters and parameters.get("type", "object") != "object":
                raise InvalidInput(f'The parameters of {what} must have "type": "object".')
            return Tool(parameters=parameters or None, **_heading(what, name, function))
    raise InvalidInput(f"{what} must be a dict like {_TOOL_SHAPE}. Only functions can be called.")


def _choosing(controls: Controls, choice: object) -> Controls:
    match choice:
        case None | "auto":
            return controls
        case "none":
            return replace(controls, tool_choice="none")
        case "required" if controls.tools:
            return replace(controls, tool_choice="required")
        case "required":
            raise InvalidInput("tool_choice requires a call, but there are no tools. Give some.")
        case {"type": "allowed_tools", "allowed_tools": {"mode": str(mode), "tools": [*named]}}:
            names = {_chosen(controls.tools, each) for each in named}
            allowed = tuple(tool for tool in controls.tools if tool.name in names)
            return _choosing(replace(controls, tools=allowed), mode)
    return replace(controls, tool_choice="required", forced_tool=_chosen(controls.tools, choice))


def _chosen(tools: Sequence[Tool], choice: object) -> str:
    names = [tool.name for tool in tools]
    match choice:
        case {"type": "function", "function": {"name": str(name)}} if name in names:
            return name
        case {"type": "function", "function": {"name": str(name)}}:
            known = ", ".join(names) or "none"
            raise InvalidInput(f"tool_choice names {name[:80]!r}, but the tools are: {known}.")
    raise InvalidInput(f"tool_choice must be {_CHOICE_SHAPES}.")


def _format(given: object) -> JsonFormat | None:
    match given:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object", **rest} if not rest:
            return JsonFormat()
        case {"type": "json_schema", "json_schema": {"schema": schema, **rest}}:
            heading = _heading("response_format", rest.get("name", "reply"), rest)
            return JsonFormat(_schema("schema of response_format", schema), **heading)
    fix = " For a Pydantic model, SCHEMA is model_json_schema()." * isinstance(given, type)
    raise InvalidInput(f"response_format must be {_FORMAT_SHAPES}.{fix}")


def _heading(what: str, name: object, rest: Mapping[Any, Any]) -> dict[str, Any]:
    """What a tool and a format have in common."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidInput(f"The name of {what} must be 1 to 64 ASCII letters, digits, _ or -.")
    description = rest.get("description") or ""
    return {
        "name": name,
        "description": check_text(f"description of {what}", description, MAX_DESCRIPTION_CHARS),
        "strict": _FLAG(f"strict in {what}", rest.get("strict")),
    }


def _schema(what: str, given: object) -> JsonSchema | None:
    if given is None:
        return None
    from satchel.chat import schemas  # a turn without one is spared jsonschema

    if not isinstance(given, dict):
        raise InvalidInput(f"The {what} must be a JSON Schema as a dict.")
    check_json(what, given)
    text = check_text(what, json.dumps(given, ensure_ascii=False), MAX_SCHEMA_CHARS)
    if flaw := schemas.flaw(text):
        raise InvalidInput(f"The {what} must be a valid JSON Schema, but {flaw}.")
    copy: JsonSchema = json.loads(text)
    return copy


def _stops(given: object) -> tuple[str, ...]:
    stops = () if given is None else given if isinstance(given, list | tuple) else [given]
    if len(stops) > MAX_STOPS:
        raise InvalidInput(f"stop has {len(stops):,} texts; the limit is {MAX_STOPS}. Give fewer.")
    texts = [check_text("stop text", each, MAX_STOP_CHARS) for each in stops]
    if "" in texts:
        raise InvalidInput("A stop text is empty, and would end every reply at once. Leave it out.")
    return tuple(dict.fromkeys(texts))
