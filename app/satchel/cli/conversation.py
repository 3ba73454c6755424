"""`satchel chat` and `satchel ask`."""

from __future__ import annotations

import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from satchel import BackendError
from satchel.cli.arguments import Commands, command, open_app
from satchel.cli.authorship import TUTOR, mark, writers
from satchel.cli.marks import mark_lines, place
from satchel.cli.models import pull
from satchel.cli.output import print_json, printable, say, say_failure
from satchel.cli.stdin import read_question

if TYPE_CHECKING:
    from satchel import Chat, Reply, ReplyStream, Satchel

QUEUED = "No backend is in reach. The question is stored, and will be answered when one is."
UNGROUNDED = "The course has nothing on this, so the reply does not come from it."
PUT_OFF = "Fetching the model for replies without a network. Ctrl-C puts that off."
SYNC_SECONDS = 2.0  # how long leaving may wait for the outbox


def register(commands: Commands) -> None:
    chat = command(commands, "chat", _chat, "chat in the terminal")
    ask = command(commands, "ask", _ask, "ask one question and print the reply", json=True)
    ask.add_argument("text", help="the question, or - to read it from standard input")
    for parser in (chat, ask):
        parser.add_argument("--session", metavar="ID", help="continue or start this session")
        parser.add_argument("--topic", help="teach from this topic's material")
        parser.add_argument("--mode", help="explain, socratic, quiz or review")
        parser.add_argument("--target", help="examine on this step, by its number, id or text")
        parser.add_argument("--backend", help="use only this backend")
        parser.add_argument("--local-only", action="store_true", help="never leave this device")
        parser.add_argument(
            "--max-tokens", type=int, metavar="N", help="the most tokens that a reply may have"
        )
        parser.add_argument(
            "--temperature", type=float, metavar="T", help="how varied replies are, from 0 to 2"
        )


def _chat(args: Namespace) -> None:
    from satchel.cli.terminal import Terminal

    with open_app(args, background=True) as app:
        chat = _session(app, args)
        if args.topic or args.mode or args.target:
            chat.save()  # the screen reads the lesson from the session
        Terminal(app, chat, _options(args)).run()
        app.sync.flush(SYNC_SECONDS)


def _ask(args: Namespace) -> None:
    text = read_question() if args.text == "-" else args.text
    with open_app(args) as app:
        chat = _session(app, args)
        first = args.backend or next(iter(app.status().backends), "")
        if model := app.local_models().get(first):
            _fetch(app, first, model)
        stream = chat.stream(text, **_options(args))
        # A pipe cannot take back the words of a backend that fails midway.
        live = sys.stdout.isatty() and not args.json
        reply = print_live(stream) if live else stream.reply()
        if args.json:
            print_json(reply)
        elif reply.text and not live:
            print(printable(reply.text))
        if reply.status == "queued":
            for notice in reply.notices:
                say_failure(notice)
            say(f"{QUEUED} Run `satchel sync` to try again.")
        if not args.json:
            for note in lesson_notes(reply):
                say(note)
            say(f"[{writers(reply) or 'no backend'} · {reply.status} · session {chat.id}]")
        app.sync.flush(SYNC_SECONDS)


def print_live(stream: ReplyStream) -> Reply:
    printed = False
    for event in stream:
        if event.type == "token":
            printed = True
            print(printable(event.text), end="", flush=True)
        elif event.type == "waiting" and event.text:
            say(event.text)
        elif event.type == "backend" and event.backend and printed:
            say(mark(event.backend), end="")
        elif event.type == "restart":
            if event.cause == "break":
                say(f"\n[{event.backend} broke off; starting again]")
            elif printed:
                say("\n[That was reasoning; the answer follows]")
            printed = False
    if printed:
        print(flush=True)
    return stream.reply()


def lesson_notes(reply: Reply) -> list[str]:
    label = "The answer's source" if reply.backend == TUTOR and reply.mark else "Source"
    notes = [f"{label}: {each}" for each in dict.fromkeys(map(place, reply.citations))]
    if reply.grounded is False:
        notes.append(UNGROUNDED)
    if reply.prerequisite_gaps:
        notes.append(f"It may help to look at this first: {', '.join(reply.prerequisite_gaps)}")
    if (marked := reply.mark) and marked.answered and reply.backend != TUTOR:  # which says it
        notes += mark_lines(marked)
    return notes


def fetch_models(app: Satchel, only: str | None) -> None:
    """Even behind a proxy: once the network has gone it is too late."""
    for name, model in app.local_models().items():
        if only not in (None, name):
            continue
        # A whole class may be waiting for the same file, while the hub could answer.
        dispensable = only is None and app.status().backends[0] != name
        try:
            _fetch(app, name, model, PUT_OFF if dispensable else None)
        except KeyboardInterrupt:
            if not dispensable:
                raise
            say(f"The download is put off. To go on with it: satchel models pull {model}")


def _session(app: Satchel, args: Namespace) -> Chat:
    if args.topic is not None:
        app.topics.get(args.topic)  # a mistyped one would teach from no material
    return app.session(
        args.session,
        topic=args.topic,
        mode=args.mode,
        validation_target=args.target,
        local_only=args.local_only,
    )


def _options(args: Namespace) -> dict[str, Any]:
    return {"max_tokens": args.max_tokens, "temperature": args.temperature, "backend": args.backend}


def _fetch(app: Satchel, backend: str, model: str, hint: str | None = None) -> None:
    try:
        if hint and not app.models.has(model):
            say(hint)
        pull(app.models, model)
    except BackendError as error:
        say(f"The backend {backend} has no model yet. {error}")
