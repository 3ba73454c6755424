"""The commands of the chat screen."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from satchel import InvalidInput, Message
from satchel.chat.tool_calls import text_with_calls
from satchel.cli.output import one_line
from satchel.cli.progress import show_progress
from satchel.cli.topics import NO_TOPICS

if TYPE_CHECKING:
    from satchel.cli.terminal import Terminal

Action = Callable[["Terminal", str], None]

QUIT = ("/quit", "/exit")
BAR_WIDTH = 30

_COMMANDS: dict[str, tuple[str, Action]] = {}
_STRATEGY_FIELDS = {"sliding_window": "window_size", "summarized": "recent_messages_to_keep"}


def names() -> list[str]:
    return list(_COMMANDS)


def is_command(line: str) -> bool:
    """A line that starts with a path, such as `/usr/bin`, is a message."""
    return bool(re.match(r"/[a-z-]+(\s|$)", line))


def run(terminal: Terminal, line: str) -> None:
    name, *rest = line.split(maxsplit=1)
    if name not in _COMMANDS:
        raise InvalidInput(f"There is no {name}; see /help. To send it, put a space before it.")
    _COMMANDS[name][1](terminal, rest[0].strip() if rest else "")


def _command(usage: str) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        _COMMANDS[usage.split()[0]] = (usage, action)
        return action

    return register


@_command("/help")
def _help(terminal: Terminal, _: str) -> None:
    """List these commands"""
    lines = [f"{usage:<22} {action.__doc__}" for usage, action in _COMMANDS.values()]
    terminal.note("\n".join([*lines, f"{QUIT[0]:<22} Leave", "Alt-Enter starts a new line."]))


@_command("/history")
def _history(terminal: Terminal, _: str) -> None:
    """Number the messages of this branch"""
    terminal.note(_numbered(terminal.chat.messages()))


@_command("/edit [#N] TEXT")
def _edit(terminal: Terminal, rest: str) -> None:
    """Ask TEXT in place of the last question, or of message N"""
    thread = terminal.chat.messages()
    if numbered := re.match(r"#(\S*)\s*", rest):
        original, rest = _pick(thread, numbered[1], "/history"), rest[numbered.end() :]
    else:
        questions = [message for message in thread if message.role == "user"]
        original = _pick(questions, str(len(questions)), "/history")
    terminal.follow(terminal.chat.edit(original.id, rest, **terminal.options))


@_command("/regenerate")
def _regenerate(terminal: Terminal, _: str) -> None:
    """Make another reply to the last question"""
    terminal.follow(terminal.chat.regenerate(**terminal.options))


@_command("/improve [N]")
def _improve(terminal: Terminal, number: str) -> None:
    """Have the preferred backend write the last reply again, or message N"""
    thread = terminal.chat.messages()
    replies = [message for message in thread if message.role == "assistant"]
    if not (number or replies):
        raise InvalidInput("There is no reply to improve yet. Send a message first.")
    reply = _pick(thread, number, "/history") if number else replies[-1]
    terminal.follow(terminal.chat.improve(reply.id, **terminal.options))


@_command("/branch N")
def _branch(terminal: Terminal, number: str) -> None:
    """Go on from message N, on a new branch"""
    terminal.chat.branch(_pick(terminal.chat.messages(), number, "/history").id)
    terminal.show_thread()


@_command("/branches")
def _branches(terminal: Terminal, _: str) -> None:
    """Number the branches, by their last messages"""
    terminal.note(_numbered(terminal.chat.branches()))


@_command("/switch N")
def _switch(terminal: Terminal, number: str) -> None:
    """Go to branch N"""
    terminal.chat.switch(_pick(terminal.chat.branches(), number, "/branches").id)
    terminal.show_thread()


@_command("/checkpoint [NAME]")
def _checkpoint(terminal: Terminal, name: str) -> None:
    """Name this point, or list the names"""
    if name:
        terminal.chat.checkpoint(name)
    terminal.note(f"Checkpoints: {', '.join(terminal.chat.checkpoints()) or 'none'}")


@_command("/restore NAME")
def _restore(terminal: Terminal, name: str) -> None:
    """Go back to a checkpoint"""
    terminal.chat.restore(name)
    terminal.show_thread()


@_command("/pin [TEXT]")
def _pin(terminal: Terminal, text: str) -> None:
    """Keep a note in every prompt, or list the pins"""
    if text:
        taken = terminal.chat.pins()
        free = (f"note-{number}" for number in range(1, len(taken) + 2))
        terminal.chat.pin(next(name for name in free if name not in taken), text)
    pins = terminal.chat.pins().items()
    terminal.note("\n".join(f"{name}: {one_line(text)}" for name, text in pins) or "No pins.")


@_command("/pin-file PATH")
def _pin_file(terminal: Terminal, path: str) -> None:
    """Keep a text file in every prompt"""
    terminal.chat.pin_file(path.strip("'\""))
    _pin(terminal, "")


@_command("/unpin NAME")
def _unpin(terminal: Terminal, name: str) -> None:
    """Remove a pin"""
    terminal.chat.unpin(name)
    _pin(terminal, "")


@_command("/strategy [TYPE [N]]")
def _strategy(terminal: Terminal, rest: str) -> None:
    """Show or set: full, sliding_window N, summarized N"""
    if rest:
        kind, _, number = rest.partition(" ")
        size = int(number) if re.fullmatch(r"\s*-?\d{1,9}", number) else number
        field = {_STRATEGY_FIELDS[kind]: size} if kind in _STRATEGY_FIELDS else {}
        terminal.chat.set_memory_strategy({"type": kind, **field})
    terminal.note(" ".join(map(str, terminal.chat.memory_strategy().values())))


@_command("/remember TEXT")
def _remember(terminal: Terminal, text: str) -> None:
    """Keep a fact for every session"""
    kept = terminal.app.memory.remember(text, local_only=terminal.chat.local_only)
    similar = (f"Similar: [f{fact.id}] {one_line(fact.text)}" for fact in kept.similar)
    terminal.note("\n".join([f"Remembered as f{kept.id}.", *similar]))


@_command("/forget fN")
def _forget(terminal: Terminal, handle: str) -> None:
    """Take a fact out of every later prompt"""
    was_live = terminal.app.memory.forget(handle)
    terminal.note(f"Forgot {handle}." if was_live else f"{handle} is not a live fact.")


@_command("/memory on|off")
def _memory(terminal: Terminal, choice: str) -> None:
    """Use the long-term memory in this session, or not"""
    if choice not in ("on", "off"):
        raise InvalidInput("Say /memory on or /memory off.")
    terminal.chat.set_memory(choice == "on")
    terminal.note(f"The memory is {choice} in this session.")


@_command("/topic [NAME]")
def _topic(terminal: Terminal, name: str) -> None:
    """Teach from a topic's material, or list the topics"""
    if name:
        terminal.app.topics.get(name)  # a mistyped one would teach from no material
        terminal.app.session(terminal.chat.id, topic=name).save()
        _go_on(terminal)
    else:
        known = ", ".join(topic.name for topic in terminal.app.topics.list())
        terminal.note(f"{_lesson(terminal)}\n{f'Topics: {known}' if known else NO_TOPICS}")


@_command("/mode [MODE]")
def _mode(terminal: Terminal, choice: str) -> None:
    """Show or set: explain, socratic, quiz, review, validation STEP, chat"""
    match choice.split(maxsplit=1):
        case []:
            terminal.note(_lesson(terminal))
            return
        case ["chat"]:
            terminal.chat.end_lesson()
        case ["validation", step]:
            terminal.app.session(terminal.chat.id, validation_target=step).save()
        case ["explain" | "socratic" | "quiz" | "review" as mode]:
            terminal.app.session(terminal.chat.id, mode=mode).save()
        case _:
            raise InvalidInput("Give explain, socratic, quiz, review, validation STEP or chat.")
    _go_on(terminal)


@_command("/progress")
def _progress(terminal: Terminal, _: str) -> None:
    """Show mastery, reviews and pending answers"""
    info, progress = terminal.info(), terminal.app.progress
    topics = [progress.get(info.topic)] if info and info.topic else progress.list()
    show_progress(terminal.app, topics)


@_command("/context")
def _context(terminal: Terminal, _: str) -> None:
    """Show where the window goes"""
    report = terminal.chat.context(backend=terminal.options["backend"])
    shares = {**report.shares, "free": report.window - report.prompt_tokens}
    lines = [
        f"{name:<9}{tokens:>8,}  {'█' * round(BAR_WIDTH * tokens / report.window)}"
        for name, tokens in shares.items()
    ]
    facts = (f"[{fact.source}] {one_line(fact.text)}" for fact in report.facts)
    heading = f"{report.backend}: {report.prompt_tokens:,} of {report.window:,} tokens"
    terminal.note(
        "\n".join([heading, *lines, *facts, f"{report.dropped_messages} messages left out"])
    )


def _go_on(terminal: Terminal) -> None:
    terminal.note(_lesson(terminal))
    terminal.begin()


def _lesson(terminal: Terminal) -> str:
    if not (info := terminal.info()) or info.type == "chat":
        return "This is a plain chat."
    target = f" Target: {info.validation_target}" if info.validation_target else ""
    return f"Mode: {info.type}. Topic: {info.topic or 'none'}.{target}"


def _numbered(messages: Sequence[Message]) -> str:
    lines = (
        f"{n:>3}  {m.role:<9} {one_line(text_with_calls(m), 60)}" for n, m in enumerate(messages, 1)
    )
    return "\n".join(lines) or "No messages yet."


def _pick(messages: Sequence[Message], number: str, listing: str) -> Message:
    if not messages:
        raise InvalidInput("There are no messages yet. Send one first.")
    if not (re.fullmatch(r"\d{1,9}", number) and 1 <= int(number) <= len(messages)):
        raise InvalidInput(f"Give a number from 1 to {len(messages)}, as {listing} shows them.")
    return messages[int(number) - 1]
