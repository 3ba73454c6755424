"""The course that ships with Satchel."""

import tomllib
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "sample_course"


def description() -> tuple[str, list[str]]:
    """Its title and rubric."""
    course = tomllib.loads((FOLDER / "course.toml").read_text(encoding="utf-8"))
    return course["title"], course["rubric"]
