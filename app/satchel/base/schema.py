"""What the tables of a TOML file share: strict types, and mistakes that are named."""

import difflib
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator


def suggestion(word: str, known: Sequence[str]) -> str | None:
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else None


def refuse_unknown(table: object, known: Sequence[str]) -> None:
    problems = [
        f"unknown key {key!r}; {suggestion(key, known) or 'use ' + ', '.join(known)}"
        for key in (table if isinstance(table, dict) else ())
        if key not in known
    ]
    if problems:
        raise ValueError("; ".join(problems))


class Table(BaseModel):
    """A TOML table that names a mistyped key and the nearest right one."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        refuse_unknown(table, list(cls.model_fields))
        return table


def problems(error: ValidationError) -> str:
    """Without the values, since a key may have been pasted where its variable's name belongs."""
    return "; ".join(
        f"{_place(problem['loc'])}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()
    )


def _place(keys: Sequence[str | int]) -> str:
    if keys and keys[0] == "backends":
        keys = [*keys[:2], *keys[3:]]  # pydantic puts the table's kind after its name
    return ".".join(map(str, keys)) or "top level"
