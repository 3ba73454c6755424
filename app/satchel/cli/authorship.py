"""Who wrote a reply, as the command line says it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from satchel import Message, Reply

Seam = tuple[int, str]  # where in a reply's text a backend took over, and its name

TUTOR = "tutor"  # the backend of a reply that was put together without a model


def writers(reply: Reply | Message) -> str:
    return " → ".join(dict.fromkeys(reply.backends))


def ending(message: Reply | Message) -> str | None:
    if getattr(message, "crashed", False):
        return "cut off by a crash"
    return message.status if message.status != "complete" else None


def elsewhere(message: Message, this_device: str | None) -> str | None:
    return f"from {message.device}" if message.device not in (None, this_device) else None


def seams(reply: Reply | Message) -> list[Seam]:
    changes = zip(reply.breaks, reply.backends, reply.backends[1:], strict=False)
    return [(at, name) for at, former, name in changes if name != former]


def mark(backend: str) -> str:
    return f" [→ {backend}]"
