"""All that these tests take from inside Satchel. When a module moves, change it here."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from satchel.base.prompts import Prompts
from satchel.base.settings import Config
from satchel.cli import build_parser, slash
from satchel.server.settings import ServerConfig
from satchel.tutor import wire as lesson_wire
from satchel_models.remote import proxy_wire


def parser():
    return build_parser()


def slash_commands():
    return [*slash.names(), *slash.QUIT]


def prompt_names():
    return list(Prompts.model_fields)


def settings_schemas():
    schemas = {"config.toml": _schema(Config), "server.toml": _schema(ServerConfig)}
    for schema in schemas.values():  # `prompt_names` pins the keys, so that the wording is free
        schema["$defs"]["Prompts"] = _schema(dict[str, str])
    return schemas


def proxy_request_schemas():
    """The server's OpenAPI leaves out the proxy's bodies and frames."""
    return {"chat": _schema(proxy_wire.ChatRequest), "lesson": _schema(lesson_wire.LessonRequest)}


def proxy_answer_schemas():
    return {
        "frame": _schema(Annotated[proxy_wire.Frame, Field(discriminator="type")]),
        "report": _schema(Annotated[lesson_wire.LessonReport, Field(discriminator="kind")]),
    }


def _schema(shape):
    return TypeAdapter(shape).json_schema()
