"""The chat screen: line editing, streamed Markdown and a status line."""

import sys
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.constrain import Constrain
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner

from satchel import Change, Chat, Context, Message, Reply, ReplyStream, Satchel, SatchelError
from satchel.cli import slash
from satchel.cli.account import connection
from satchel.cli.conversation import QUEUED, lesson_notes, print_live
from satchel.cli.output import one_line, printable, say_failure

SHOWN_ON_OPENING = 10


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

    def run(self) -> None:
        self.note(
            f"Session {self.chat.id}. /help lists commands. Ctrl-C stops a reply, Ctrl-D leaves."
        )
        self.show_thread()
        self.chat.warm(wait=False, backend=self.options["backend"])
        self.app.sessions.subscribe(self._notice_change)
        for line in self._typed_lines() if sys.stdin.isatty() else sys.stdin:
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

    def follow(self, stream: ReplyStream) -> None:
        """Show a reply as it comes. Ctrl-C stops it and keeps what there is."""
        try:
            reply = self._animate(stream) if self._console.is_terminal else print_live(stream)
        except KeyboardInterrupt:
            stream.stop()
            reply = stream.reply()
            self._console.print(render(reply.text))
        finally:
            self._shown.update(message.id for message in self.chat.messages())
        if reply.status == "queued":
            for notice in reply.notices:
                say_failure(notice)
            self.note(QUEUED)
            return
        self._backend, self._context = reply.backend, reply.context
        for note in lesson_notes(reply):
            self.note(note)
        dropped = reply.context.dropped_messages
        self._sign(reply, f"{dropped} earlier messages left out" if dropped else None)

    def show_thread(self) -> None:
        thread = self.chat.messages()
        self._shown.update(message.id for message in thread)
        if len(thread) > SHOWN_ON_OPENING:
            self.note(f"({len(thread) - SHOWN_ON_OPENING} earlier messages; /history lists them)")
        for message in thread[-SHOWN_ON_OPENING:]:
            self._show(message)

    def note(self, text: str) -> None:
        self._console.print(printable(text), style="dim")

    def _animate(self, stream: ReplyStream) -> Reply:
        text = ""
        waiting = Spinner("dots", style="dim")

        # Only the end is drawn while streaming: a live region cannot be taller than the screen.
        # It leaves room for the `^C` that the terminal echoes, which must not wrap the line.
        def tail() -> Constrain:
            shown = render(last_screen(text, self._console)) if text else waiting
            return Constrain(shown, self._console.width - 3)

        with Live(console=self._console, get_renderable=tail, transient=True, refresh_per_second=8):
            for event in stream:
                if event.type == "token":
                    text += event.text
                elif event.type == "restart":
                    text = ""
                    self.note(f"{event.backend} broke off; starting again")
        reply = stream.reply()
        if reply.text:
            self._console.print(render(reply.text))
        return reply

    def _show(self, message: Message) -> None:
        if message.role == "assistant":
            self._console.print(render(message.content))
            self._sign(message)
        else:
            label = ">" if message.role == "user" else f"{message.role}:"
            waits = " (queued)" if message.status == "queued" else ""
            self._console.print(printable(f"{label} {message.content}{waits}"), style="bold")

    def _sign(self, reply: Reply | Message, remark: str | None = None) -> None:
        notes = [reply.backend, reply.status if reply.status != "complete" else None, remark]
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
        while True:
            try:
                with patch_stdout(raw=True):
                    line = editor.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield line

    def _status_line(self) -> str:
        self._show_arrivals()
        status = self.app.status()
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


# With HTML off, `<tags>` in a reply are shown instead of being dropped.
_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])


def render(text: str) -> Markdown:
    # Links are spelled out, so that a model cannot hide where one leads.
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(printable(text))
    for block in markdown.parsed:
        for span in block.children or ():
            span.content = printable(span.content)  # `&#x202e;` has become a character by now
    return markdown


def last_screen(text: str, console: Console) -> str:
    """The end of a long text, reopening a code block that it starts in."""
    room, kept = console.height - 4, list[str]()
    lines = text.split("\n")
    while lines and (room > 0 or not kept):
        kept.insert(0, lines.pop()[-console.width * max(room, 1) :])
        room -= 1 + len(kept[0]) // console.width
    inside_code = sum(line.lstrip().startswith("```") for line in lines) % 2
    return "\n".join(["```", *kept] if inside_code else kept)
