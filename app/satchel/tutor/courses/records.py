"""What publishing hands out."""

from dataclasses import dataclass

from satchel.errors import SatchelError


class NotPermitted(SatchelError):
    """Only a teacher publishes, and only its teacher changes a course."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Course:
    """One of this account's topics, as published."""

    topic: str
    name: str  # TEACHER/TOPIC, which is unique on the server
    up_to_date: bool  # false once the topic has changed since it was published
    pending: int  # ops that the server is not yet known to hold
