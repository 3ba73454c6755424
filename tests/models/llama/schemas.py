"""Schemas as clients send them: pydantic's own, and the strict form of the openai package."""

import datetime
import decimal
import enum
import ipaddress
import json
import uuid
from typing import Annotated, Any, Literal

from jsonschema import Draft202012Validator
from openai.lib._pydantic import to_strict_json_schema
from pydantic import BaseModel, ConfigDict, Field, HttpUrl


class Person(BaseModel):
    name: str
    age: int
    hobbies: list[str]
    nickname: str | None = None


class Colour(enum.Enum):
    RED = "red"
    GREEN = 'gr"een\\'
    BLUE = "蓝"


class Bounded(BaseModel):
    score: float = Field(gt=0, lt=1)
    year: int = Field(ge=1900, le=2100)
    debt: float = Field(le=-2.5, multiple_of=0.25)
    dozens: int = Field(gt=100, multiple_of=12)
    code: str = Field(min_length=3, max_length=5)
    grid: list[Annotated[list[int], Field(min_length=2, max_length=2)]] = Field(min_length=1)


class Formatted(BaseModel):
    day: datetime.date
    at: datetime.datetime
    span: datetime.timedelta
    id: uuid.UUID
    link: HttpUrl
    host: ipaddress.IPv4Address
    price: decimal.Decimal


class Patterned(BaseModel):
    phone: str = Field(pattern=r"^\+\d{2} \d{3}-\d{4}$")
    user: str = Field(pattern=r"^[a-z_]+$", min_length=4, max_length=8)
    path: str = Field(pattern=r'^C:\\[^\\"\s]+\.(txt|md)$')
    anywhere: str = Field(pattern=r"é\d")


class Tree(BaseModel):
    label: str
    children: list["Tree"]
    twin: "Tree | None"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    colour: Colour = Field(description="A reference with a sibling.")


class Pets(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(min_length=1)


class Containers(BaseModel):
    pair: tuple[int, str]
    tags: set[str] = Field(min_length=2)
    colours: set[Colour]
    counts: dict[str, int] = Field(min_length=2)
    by_colour: dict[Colour, bool]
    anything: Any


class Odd(BaseModel):
    model_config = ConfigDict(extra="allow")

    first: int = Field(alias='名 "前"\n')
    second: bool = Field(alias="root")
    third: None = Field(alias="$ref")
    fourth: Literal[1, True, None, "<|im_end|>"] = Field(alias="")


MODELS = [Person, Bounded, Formatted, Patterned, Tree, Pets, Containers, Odd]
SCHEMAS = {
    **{model.__name__: model.model_json_schema() for model in MODELS},
    **{f"strict {model.__name__}": to_strict_json_schema(model) for model in (Person, Tree)},
    "empty": {},
    "any object": {"type": "object"},
    "a list": {"type": "array", "items": {"type": ["number", "string"]}},
    "optional": {"properties": {"a": {"type": "integer"}, "b": {"const": {"c": [1.5]}}}},
}


def validate(text, schema):
    checker = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator(schema, format_checker=checker).validate(json.loads(text))
