"""Rewrites a conversation for chat templates that accept only some shapes of it."""

from collections.abc import Sequence
from dataclasses import replace

from satchel_models.backend import PromptMessage

Messages = Sequence[PromptMessage]


def without_tools(messages: Messages) -> Messages:
    """Tool calls and their results, as prose."""
    return [_as_prose(message) for message in messages]


def _as_prose(message: PromptMessage) -> PromptMessage:
    if message.role == "tool":
        return PromptMessage("user", f"Tool result: {message.content}")
    if not message.tool_calls:
        return message
    calls = [f"Tool call: {call.name}({call.arguments})" for call in message.tool_calls]
    return PromptMessage(message.role, "\n".join(filter(None, [message.content, *calls])))


def without_system(messages: Messages) -> Messages:
    return [replace(m, role="user") if m.role == "system" else m for m in messages]


def alternating(messages: Messages) -> Messages:
    """At most one system message, then a user turn, and no role twice in a row."""
    shaped: list[PromptMessage] = []
    for message in messages:
        last = shaped[-1].role if shaped else None
        opening = last in (None, "system")
        if message.role == "system" and not opening:
            message = replace(message, role="user")
        if message.role == "assistant" and opening:
            shaped.append(PromptMessage("user", ""))
        if message.role == last and last != "tool":
            earlier = shaped.pop()
            message = replace(
                message,
                content=f"{earlier.content}\n\n{message.content}",
                tool_calls=earlier.tool_calls + message.tool_calls,
            )
        shaped.append(message)
    return shaped or [PromptMessage("user", "")]
