"""All that these tests take from inside Satchel. When a module moves, change it here."""

from dataclasses import fields
from typing import Annotated

from pydantic import Field, TypeAdapter

from satchel.cli import build_parser, slash
from satchel.config import Config
from satchel.prompts import Prompts
from satchel.server.settings import ServerConfig
from satchel.tutor import wire as lesson_wire
from satchel_models.remote import proxy_wire


def parser():
    return build_parser()


def slash_commands():
    return [*slash.names(), *slash.QUIT]


def prompt_names():
    return [field.name for field in fields(Prompts)]


def settings_schemas():
    return {"config.toml": _schema(Config), "server.toml": _schema(ServerConfig)}


def proxy_request_schemas():
    """The server's OpenAPI leaves out the proxy's bodies and frames."""
    return {"chat": _schema(proxy_wire.ChatRequest), "lesson": _schema(lesson_wire.LessonRequest)}


def proxy_answer_schemas():
    return {
        "frame": _schema(Annotated[proxy_wire.Frame, Field(discriminator="type")]),
        "report": _schema(Annotated[lesson_wire.Report, Field(discriminator="kind")]),
    }


def _schema(shape):
    return TypeAdapter(shape).json_schema()
