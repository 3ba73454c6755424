"""What a turn gives back: its reply, and the stream of events on the way to it."""

import threading
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from satchel.base.errors import SatchelError
from satchel.base.workers import Stop
from satchel.chat.records import Message, MessageStatus
from satchel.chat.study import Grade, Mark, Question
from satchel.prompt.budget import Context
from satchel.prompt.material import Chunk

POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextReport(Context):
    """The start of the next prompt, with the tokens that each part takes."""

    backend: str
    shares: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """What tells of a lesson is for a `TurnExtension` to fill."""

    session_id: str
    status: MessageStatus
    id: str | None = None  # of the stored message; None while queued
    text: str = ""
    reasoning: str = ""
    backend: str | None = None  # the one that finished
    completion_tokens: int | None = None
    citations: list[Chunk] = field(default_factory=list)
    prerequisite_gaps: list[str] = field(default_factory=list)
    grade: Grade | None = None  # the mark, where it has moved mastery
    context: Context = field(default_factory=Context)
    notices: list[str] = field(default_factory=list)  # why preferred backends did not answer
    backends: list[str] = field(default_factory=list)  # all that wrote a part, in order
    breaks: list[int] = field(default_factory=list)  # where in `text` each later one took over
    fallback: bool = False  # written in the place of a preferred backend
    mark: Mark | None = None  # of the answer that this replies to
    question: Question | None = None  # the stored one that is now open
    grounded: bool | None = None  # False where the course gave nothing for the question
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # in OpenAI's shape


def stored_reply(message: Message) -> Reply:
    """As much of a reply as its message keeps."""
    return Reply(
        session_id=message.session_id,
        status=message.status,
        id=message.id,
        text=message.content,
        reasoning=message.reasoning,
        backend=message.backend,
        backends=message.backends,
        breaks=message.breaks,
        fallback=message.fallback,
        completion_tokens=message.completion_tokens,
        context=Context(prompt_tokens=message.prompt_tokens or 0),
        grounded=message.grounded,
        tool_calls=message.tool_calls,
    )


@dataclass(frozen=True, slots=True)
class Event:
    """One step of a streamed turn. See `Chat.stream`."""

    type: Literal["waiting", "backend", "token", "reasoning", "restart", "error", "done"]
    text: str = ""
    backend: str | None = None
    reply: Reply | None = None
    exception: SatchelError | None = None
    # Of a restart: the backend broke off, or its reasoning and answer had been mistaken.
    cause: Literal["break", "reasoning"] | None = None

    @property
    def error(self) -> str | None:
        return None if self.exception is None else str(self.exception)


class LiveReply:
    """A reply in the making. Its turn writes; callers only listen, and may go away."""

    def __init__(self, *, watched: bool = True) -> None:
        self.watched = watched  # a queued question's answer is not, until somebody listens to it
        self.stop = Stop()
        self.backend: str | None = None
        self.text = ""
        self.reasoning = ""
        self.outcome: Reply | SatchelError | None = None
        self._events: list[Event] = []
        self._changed = threading.Condition()

    def emit(self, event: Event) -> None:
        with self._changed:
            match event.type:
                case "backend":
                    self.backend = event.backend
                case "token":
                    self.text += event.text
                case "reasoning":
                    self.reasoning += event.text
                case "restart":
                    self.text = self.reasoning = ""
            self._events.append(event)
            self._changed.notify_all()

    def finish(self, outcome: Reply | SatchelError) -> None:
        with self._changed:
            if isinstance(outcome, Reply):
                self._events.append(Event("done", backend=outcome.backend, reply=outcome))
            else:
                self._events.append(Event("error", exception=outcome))
            self.outcome = outcome
            self._changed.notify_all()

    def event(self, index: int) -> Event | None:
        """Wait for an event. None means that the turn ended before it."""
        with self._changed:
            while index >= len(self._events) and self.outcome is None:
                self._changed.wait(POLL_SECONDS)
            return self._events[index] if index < len(self._events) else None

    def wait(self) -> Reply | SatchelError:
        with self._changed:
            while self.outcome is None:
                self._changed.wait(POLL_SECONDS)
            return self.outcome


class ReplyStream:
    """The events of one turn. Dropping it does not stop the turn; `stop` and Ctrl-C do."""

    def __init__(self, live: LiveReply, question_id: str) -> None:
        self.question_id = question_id
        self._live = live
        self._position = 0
        self._closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        self._live.watched = True
        try:
            event = None if self._closed else self._live.event(self._position)
        except KeyboardInterrupt:
            self.stop()
            raise
        if event is None:
            raise StopIteration
        self._position += 1
        return event

    def reply(self) -> Reply:
        """Wait for the end of the turn, and return its reply or raise its error."""
        for _ in self:
            pass
        outcome = self._live.wait()
        if isinstance(outcome, SatchelError):
            raise outcome
        return outcome

    def stop(self) -> None:
        """End the turn, and return once the text so far is stored as interrupted."""
        self._live.watched = True
        self._live.stop.set()
        self._live.wait()

    def close(self) -> None:
        """Stop listening, as with a generator. The turn goes on."""
        self._closed = True
