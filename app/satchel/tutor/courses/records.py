"""What publishing hands out."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Course:
    """One of this account's topics, as published."""

    topic: str
    name: str  # TEACHER/TOPIC, which is unique on the server
    up_to_date: bool  # false once the topic has changed since it was published
    pending: int  # ops that the server is not yet known to hold
