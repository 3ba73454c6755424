"""The chat screen: line editing, streamed Markdown and a status line."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.constrain import Constrain
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from satchel import (
    BackendError,
    Change,
    Chat,
    Context,
    Message,
    NotFound,
    Reply,
    ReplyStream,
    Satchel,
    SatchelError,
    SessionInfo,
    Status,
)
from satchel.chat.tool_calls import text_with_calls, told_calls
from satchel.cli import slash
from satchel.cli.account import connection
from satchel.cli.authorship import TUTOR, Seam, elsewhere, ending, writers
from satchel.cli.conversation import QUEUED, fetch_models, lesson_notes, print_live
from satchel.cli.output import one_line, printable, say_failure
from satchel.cli.rendering import render_end, render_reply
from satchel.cli.stdin import is_typed, read_lines
from satchel.prompt.results import abridged

SHOWN_ON_OPENING = 10
TYPING_PAUSE_SECONDS = 0.3
ASKING = ("quiz", "review", "validation")  # the types of session in which the tutor asks
RESULT_CHARS = 600  # that are shown of a tool's; `satchel sessions show` has it all


class Terminal:
    def __init__(self, app: Satchel, chat: Chat, options: dict[str, Any]) -> None:
        self.app = app
        self.chat = chat
        self.options = options
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._backend: str | None = options["backend"]
        self._context = Context()
        self._shown: set[str] = set()
        self._changed = False
        self._device = app.status().device
        self._stand_in: str | None = None  # wrote the last reply, in the preferred one's place
        self._has_fetched = False

    def run(self) -> None:
        self.note(
            f"Session {self.chat.id}. /help lists commands. Ctrl-C stops a reply, Ctrl-D leaves."
        )
        self.show_thread()
        self.app.sessions.subscribe(self._notice_change)
        try:
            self.begin()
        except (BackendError, NotFound) as error:
            say_failure(error)
        for line in self._typed_lines() if is_typed() else read_lines():
            text = line.rstrip("\r\n")
            try:
                if text.strip() in slash.QUIT:
                    break
                if slash.is_command(text):
                    slash.run(self, text)
                elif text.strip():
                    self.follow(self.chat.stream(text, **self.options))
            except SatchelError as error:
                say_failure(error)
        if self._shown:
            self.note(f"To go on later: satchel chat --session {self.chat.id}")

    def info(self) -> SessionInfo | None:
        """None before the session's first write."""
        try:
            return self.app.sessions.get(self.chat.id)
        except NotFound:
            return None

    def begin(self) -> None:
        """Get ready for the session's type. Questions and marks need no model."""
        if not ((info := self.info()) and info.type in ASKING):
            self._fetch_models()
            self.chat.warm(wait=False, backend=self.options["backend"])
        elif is_typed() and not self._question_is_open(info):
            self.follow(self.chat.start())

    def follow(self, stream: ReplyStream) -> None:
        """Show a reply as it comes. Ctrl-C stops it and keeps what there is."""
        self._stand_in = None
        try:
            reply = self._animate(stream) if self._console.is_terminal else print_live(stream)
        except KeyboardInterrupt:
            stream.stop()
            reply = stream.reply()
            self._console.print(render_reply(reply.text, reply))
        finally:
            self._shown.update(message.id for message in self.chat.messages())
        if reply.status == "queued":
            for notice in reply.notices:
                say_failure(notice)
            self.note(QUEUED)
            self._fetch_models()
            return
        if reply.backend != TUTOR:
            self._backend, self._context = reply.backend, reply.context
        for note in lesson_notes(reply):
            self.note(note)
        dropped = reply.context.dropped_messages
        self._sign(reply, f"{dropped} earlier messages left out" if dropped else None)

    def show_thread(self) -> None:
        thread, self._stand_in = self.chat.messages(), None
        self._shown.update(message.id for message in thread)
        if len(thread) > SHOWN_ON_OPENING:
            self.note(f"({len(thread) - SHOWN_ON_OPENING} earlier messages; /history lists them)")
        for message in thread[-SHOWN_ON_OPENING:]:
            self._show(message)

    def note(self, text: str) -> None:
        self._console.print(printable(text), style="dim")

    def _fetch_models(self) -> None:
        if not self._has_fetched:
            self._has_fetched = True
            fetch_models(self.app, self.options["backend"])

    def _question_is_open(self, info: SessionInfo) -> bool:
        """One of a former topic or target is not."""
        asked = next(map(self.chat.question, self.chat.messages(last=1)), None)
        if not (asked and info.topic and info.validation_target in (None, asked.step)):
            return False
        return asked.topic == self.app.topics.get(info.topic).name

    def _animate(self, stream: ReplyStream) -> Reply:
        text, taken_over = "", list[Seam]()
        waiting = Spinner("dots", style="dim")

        # Only the end is drawn while streaming: a live region cannot be taller than the screen.
        # It leaves room for the `^C` that the terminal echoes, which must not wrap the line.
        def tail() -> Constrain:
            shown = render_end(text, taken_over, self._console) if text else waiting
            return Constrain(shown, self._console.width - 3)

        with Live(console=self._console, get_renderable=tail, transient=True, refresh_per_second=8):
            for event in stream:
                if event.type == "token":
                    text += event.text
                elif event.type == "waiting":
                    waiting.update(text=Text(event.text, style="dim"))
                elif event.type == "backend" and event.backend == TUTOR:
                    break  # its reply comes whole
                elif event.type == "backend" and event.backend and text:
                    taken_over.append((len(text), event.backend))
                elif event.type == "restart":
                    text, taken_over = "", []
                    if event.cause == "break":
                        self.note(f"{event.backend} broke off; starting again")
        reply = stream.reply()
        if reply.text:
            self._console.print(render_reply(reply.text, reply))
        return reply

    def _show(self, message: Message) -> None:
        origin = elsewhere(message, self._device)
        if message.role == "assistant":
            if message.content:
                self._console.print(render_reply(message.content, message))
            for call in told_calls(message):
                self._console.print(Text(printable(call)))
            self._sign(message, origin)
        elif message.role == "tool":
            result = abridged(text_with_calls(message), RESULT_CHARS)
            self._console.print(Text(printable(f"Result: {result}\n")))
        else:
            label = ">" if message.role == "user" else f"{message.role}:"
            notes = "".join(f" ({note})" for note in (ending(message), origin) if note)
            self._console.print(printable(f"{label} {message.content}{notes}"), style="bold")

    def _sign(self, reply: Reply | Message, remark: str | None = None) -> None:
        self._stand_in = reply.backend if reply.fallback else None
        notes = [writers(reply), "fallback" if reply.fallback else None, ending(reply), remark]
        self.note(f"{' · '.join(filter(None, notes))}\n")

    def _typed_lines(self) -> Iterator[str]:
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        editor: PromptSession[str] = PromptSession(
            "> ",
            bottom_toolbar=self._status_line,
            refresh_interval=1,
            completer=WordCompleter([*slash.names(), *slash.QUIT], sentence=True),
            complete_while_typing=False,
            key_bindings=keys,
        )
        editor.default_buffer.on_text_changed += self._notice_typing
        while True:
            try:
                with patch_stdout(raw=True):
                    line = editor.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield line

    def _notice_typing(self, typed: Buffer) -> None:
        if typed.text.strip() and not slash.is_command(typed.text):
            get_app().create_background_task(self._send_draft(typed, typed.text))

    async def _send_draft(self, typed: Buffer, text: str) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        if typed.text == text:
            max_tokens, backend = self.options["max_tokens"], self.options["backend"]
            with suppress(SatchelError):  # sending it will say what is wrong
                self.chat.draft(text, max_tokens=max_tokens, backend=backend)

    def _offer_improving(self, status: Status) -> None:
        preferred = self.options["backend"] or next(iter(status.backends), None)
        if self._stand_in and preferred not in (None, self._stand_in, *status.backends_down):
            self._stand_in = None
            if not self.chat.local_only:
                self.note(f"{preferred} is in reach. /improve has it write the last reply again.")

    def _status_line(self) -> str:
        self._show_arrivals()
        status = self.app.status()
        self._offer_improving(status)
        up = (name for name in status.backends if name not in status.backends_down)
        parts = [
            self._backend or next(up, "no backend"),
            connection(status),
            f"{status.pending} pending",
            f"{status.parked} parked" if status.parked else "",
            f"{status.queued} queued" if status.queued else "",
        ]
        if window := self._context.window:
            used = self._context.prompt_tokens
            parts.append(f"window {used:,}/{window:,} ({used / window:.0%})")
        return " " + one_line(" · ".join(filter(None, parts)), 200)

    def _notice_change(self, change: Change) -> None:
        self._changed |= change.session_id == self.chat.id

    def _show_arrivals(self) -> None:
        """The answer to a queued question, or messages from another device."""
        changed, self._changed = self._changed, False
        for message in self.chat.messages() if changed else ():
            if message.id not in self._shown:
                self._shown.add(message.id)
                self._show(message)
