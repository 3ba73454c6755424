"""Tools and formats in OpenAI's shapes."""

CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo", "Lima"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def tool(name="weather", parameters=CITY, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def json_format(schema=CITY, **more):
    return {"type": "json_schema", "json_schema": {"name": "place", "schema": schema, **more}}


def call(id="c1", name="weather", arguments='{"city": "Oslo"}'):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def result(id="c1", content="Rain."):
    return {"role": "tool", "tool_call_id": id, "content": content}
