"""A turn as OpenAI's clients ask for it and hear of it, whichever of their APIs they speak."""

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from fastapi import Response

from satchel import Event, Reply, ReplyStream, Satchel, SatchelError
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.sessions import id_for
from satchel.base.json_text import as_json
from satchel.base.limits import MAX_NAME_CHARS
from satchel.chat.transcripts import with_question

SESSION_HEADER = "X-Satchel-Session"


def listed_models(app: Satchel) -> list[str]:
    serving, usable = app.serving(), (None, *app.status().backends)
    return [name for name in serving.listed if serving.models[name] in usable]


def backend_for(app: Satchel, model: str) -> str | None:
    """None lets Satchel choose. No name is guessed at, lest a typo send text to a provider."""
    models = app.serving().models
    if model not in models:
        name = model[:MAX_NAME_CHARS]
        cause = (
            f"There is no model {name!r}. Use one of: {', '.join(listed_models(app))}. To accept "
            f'this name, put aliases = {{ {as_json(name)} = "auto" }} under [serve] in '
            "config.toml, and start Satchel again."
        )
    elif models[model] in (None, *app.status().backends):
        return models[model]
    else:
        cause = f"The model {model!r} is the server's. Sign in with `satchel login`."
    raise HttpRefusal(404, "model_not_found", cause, "model")


def start_turn(
    app: Satchel,
    thread: Sequence[Mapping[str, Any]],
    *,
    model: str,
    store: bool | None,
    session: str | None = None,
    idempotency_key: str | None = None,
    **options: Any,
) -> "ClientTurn":
    """In the session that is named, or that the thread continues, or a new one; or in none.

    `options` are those of `Chat.answer`.
    """
    options["backend"] = backend_for(app, model)
    if store is False:
        return ClientTurn(app.answer(thread, **options), None)
    chat = app.session(
        session or app.sessions.find(thread) or id_for(idempotency_key),
        memory=None if app.serving().memory else False,
    )
    if not any(each["role"] == "user" for each in thread):
        thread = with_question(thread, app.sessions.load(chat.id))
    return ClientTurn(chat.answer(thread, **options, idempotency_key=idempotency_key), chat.id)


class ClientDelta(NamedTuple):
    kind: Literal["text", "reasoning"]
    text: str
    backend: str | None


@dataclass(frozen=True, slots=True)
class ClientTurn:
    """Whatever goes wrong is raised as an `HttpRefusal`."""

    stream: ReplyStream
    session_id: str | None  # None where nothing is stored

    def reply(self) -> Reply:
        try:
            reply = self.stream.reply()
        except SatchelError as error:
            raise HttpRefusal.of(error) from None
        if reply.status == "queued":
            kept = "The question is stored, and will be answered when one is."
            notices = ["No backend is in reach.", kept, *reply.notices]
            raise HttpRefusal(503, "queued", " ".join(notices))
        return reply

    def begin(self, *, whole_text: bool) -> tuple[str | None, Iterator[ClientDelta]]:
        """The backend that has begun to answer, and what to send. Call `reply` after that.

        It waits for a backend, so that a failure still gets its HTTP status. With `whole_text`,
        the text comes only once it is final: JSON that a second backend begins anew stays valid.
        """
        first = next((event for event in self.stream if event.text), None)
        if first is None:
            return self.reply().backend, iter(())
        events = itertools.chain([first], self.stream)
        return first.backend, self._held(events) if whole_text else self._live(events)

    def events(self, frames: Iterator[str]) -> Response:
        # Hanging up is the only way that these clients have to say stop.
        stop = threading.Thread(target=self.stream.stop, daemon=True)
        return self.named(sse.EventStream(frames, on_end=stop.start))

    def named(self, response: Response) -> Response:
        if self.session_id:
            response.headers[SESSION_HEADER] = quote(self.session_id)
        return response

    def _held(self, events: Iterator[Event]) -> Iterator[ClientDelta]:
        for event in events:
            if event.type == "reasoning":
                yield ClientDelta("reasoning", event.text, event.backend)
        if (reply := self.reply()).text:
            yield ClientDelta("text", reply.text, reply.backend)

    def _live(self, events: Iterator[Event]) -> Iterator[ClientDelta]:
        """No text can be taken back, so after a restart it goes on only if the words agree."""
        sent = text = ""
        thought_sent = False
        for event in events:
            if event.type == "restart":
                text = ""
                if event.cause == "reasoning" and sent:  # clients know this tag from such models
                    yield ClientDelta("text", "</think>\n\n", event.backend)
                    sent, thought_sent = "", True
            elif event.type == "reasoning" and not (sent or thought_sent):
                yield ClientDelta("reasoning", event.text, event.backend)
            elif event.type == "token":
                text += event.text
                if len(text) > len(sent) and text.startswith(sent):
                    yield ClientDelta("text", text[len(sent) :], event.backend)
                    sent = text
        if text != sent:
            self.reply()
            stored = ", which is stored" if self.session_id else ""
            cause = f"The backend broke off, and the next began a different reply{stored}."
            raise HttpRefusal(503, "restarted", f"{cause} Discard the text so far, and ask again.")
