"""`Chat`, an application's handle on one session. It checks arguments and hands the work on."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from pydantic import PositiveInt

from satchel.base.errors import InvalidInput, NotFound
from satchel.base.limits import Rule, check_message, check_name, check_text, check_time
from satchel.base.text import read_text
from satchel.chat import receipts, sessions, strategy, tool_calls, transcripts
from satchel.chat.engine import Engine
from satchel.chat.history import summary_of
from satchel.chat.journal import Staged
from satchel.chat.options import ControlOptions, TurnOptions
from satchel.chat.planner import Draft
from satchel.chat.queries import TITLE, SessionView
from satchel.chat.records import Delivery, Message, Node, text_of
from satchel.chat.reply import ContextReport, Reply, ReplyStream
from satchel.chat.sessions import CHECKPOINT, CREATED, METADATA, PIN, SessionEditor
from satchel.chat.study import Mark, Question
from satchel.memory.extension import SWITCH
from satchel.prompt.material import Chunk
from satchel.tutor import gaps, lesson
from satchel.tutor.extension import with_mark
from satchel.tutor.quiz.desk import Desk

_LAST = Rule[int](PositiveInt, "{what} must be a whole number from 1 up.")


class Chat:
    """Holds no state of the session, so any number of handles and threads may share one."""

    def __init__(
        self,
        engine: Callable[[], Engine],
        desk: Callable[[], Desk],
        cite: Callable[[str, Sequence[str]], list[Chunk]],
        backends: Sequence[str],
        id: str,
        pending: dict[str, object],
        local_only: bool,
    ) -> None:
        self.id = id
        self._engine = engine
        self._desk = desk
        self._cite = cite
        self._backends = backends
        self._pending = pending  # fields to set with the first write
        self._local_only = local_only
        if local_only:
            # Marked at once, so that no other handle can make the first write a shared one.
            self._set("local_only", True)

    # Turns

    def send(
        self,
        text: str,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        backend: str | None = None,
        context: str | None = None,
        idempotency_key: str | None = None,
        hand_in: bool = False,
        **controls: Unpack[ControlOptions],
    ) -> Reply:
        """Store a question and wait for its reply. The arguments are those of `stream`."""
        return self.stream(
            text,
            max_tokens=max_tokens,
            temperature=temperature,
            backend=backend,
            context=context,
            idempotency_key=idempotency_key,
            hand_in=hand_in,
            **controls,
        ).reply()

    def stream(
        self,
        text: str,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        backend: str | None = None,
        context: str | None = None,
        idempotency_key: str | None = None,
        hand_in: bool = False,
        **controls: Unpack[ControlOptions],
    ) -> ReplyStream:
        """Store a question, which is on disk when this returns, and follow its reply.

        `backend` allows only that one. `context` goes beside this question alone, and is never cut.
        A call that repeats an `idempotency_key` stores nothing, and follows the first call's turn.
        With `hand_in`, an answer to the open question is shared like one given to `quiz.answer`.
        The `controls` are OpenAI's `tools`, `tool_choice`, `parallel_tool_calls`,
        `response_format`, `stop`, `seed` and `top_p`.
        The last event is `done`, or else an `error` that `send` would have raised.
        """
        question = _question(text)
        return self._ask(
            lambda session: session.follow_up(question),
            text,
            max_tokens=max_tokens,
            temperature=temperature,
            backend=backend,
            context=context,
            idempotency_key=idempotency_key,
            hand_in=hand_in,
            **controls,
        )

    def start(
        self,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        backend: str | None = None,
        context: str | None = None,
        **controls: Unpack[ControlOptions],
    ) -> ReplyStream:
        """Let the tutor speak first. Where the last message awaits a reply, this makes that."""
        return self._ask(
            SessionEditor.end,
            None,
            max_tokens=max_tokens,
            temperature=temperature,
            backend=backend,
            context=context,
            opens=not any(each.role in ("user", "tool") for each in self.messages(last=1)),
            **controls,
        )

    def edit(self, message_id: str, text: str, **options: Any) -> ReplyStream:
        """Ask `text` in place of an earlier question, on a new branch."""
        question = _question(text)
        return self._ask(lambda session: session.rewrite(message_id, question), text, **options)

    def regenerate(self, message_id: str | None = None, **options: Any) -> ReplyStream:
        """Make another reply beside one (by default the last), or answer an open question.

        After a tool's result has been appended, this goes on from it.
        """
        return self._ask(lambda session: session.asked_again(message_id), None, **options)

    def answer(self, thread: Iterable[Mapping[str, Any]], **options: Any) -> ReplyStream:
        """Reply to a whole conversation, storing only the messages that the session lacks.

        Tool results by themselves answer the calls with which the session ends.
        """
        plains = transcripts.checked(thread)
        if {plain["role"] for plain in plains} == {"tool"}:
            place = partial(tool_calls.add_results, results=plains)
        else:
            place = partial(transcripts.graft, thread=transcripts.answerable(plains))
        return self._ask(place, text_of(plains[-1].get("content")), **options)

    def improve(self, message_id: str, **options: Any) -> ReplyStream:
        """Ask the preferred backend for another version of a reply, now or when it is back."""
        with self._view() as session:
            found = session.message(message_id)
        if found and found.role != "assistant":
            raise InvalidInput(f"Message {message_id} is no reply. Improve a reply instead.")
        if not options.get("backend"):
            options["backend"] = self._engine().planner.preferred(self.id, None)
        return self.regenerate(message_id, **options)

    def draft(
        self,
        text: str,
        *,
        max_tokens: int | None = None,
        backend: str | None = None,
        context: str | None = None,
        **controls: Unpack[ControlOptions],
    ) -> None:
        """Let the local model read what is being typed. Returns at once, and stores nothing.

        The other arguments are those that `send` will get.
        """
        options = TurnOptions.checked(
            self._backends, max_tokens=max_tokens, backend=backend, context=context, **controls
        )
        draft = Draft(self.id, check_text("draft", text), options, dict(self._pending))
        self._engine().idle.read(draft)

    def listen(self) -> ReplyStream | None:
        """Follow the turn in progress from its first event, if there is one."""
        return self._engine().listen(self.id)

    def stop(self) -> None:
        """End the turn in progress, keeping its text as interrupted."""
        if stream := self.listen():
            stream.stop()

    def warm(self, *, wait: bool = True, backend: str | None = None) -> None:
        """Do the idle work now: load the model, summarise, trim, and read ahead or stand by."""
        TurnOptions.checked(self._backends, backend=backend)
        idle = self._engine().idle
        (idle.run if wait else idle.schedule)(self.id, backend)

    def context(self, *, backend: str | None = None) -> ContextReport:
        """Where the window of the next turn goes, before its question is added."""
        TurnOptions.checked(self._backends, backend=backend)
        return self._engine().planner.report(self.id, backend)

    # Messages and branches

    def append(
        self, role: str, content: Any, created_at: datetime | None = None, **extra: Any
    ) -> Message:
        """Store one message, with any further keys such as `tool_calls`. Calls no model."""
        plain = check_message("message", {"role": role, "content": content, **extra})
        if created_at is not None:
            check_time("created_at", created_at)
        with self._edit() as session:
            if role == "assistant":
                session.withdraw_queued(session.leaf)
            added = session.append(plain, session.leaf, created_at=created_at)
            message = session.known_message(added.id)
        self._engine().store.lull()
        return message

    def messages(
        self, all_branches: bool = False, *, last: int | None = None, through: str | None = None
    ) -> list[Message]:
        """The active thread, oldest first; or every message of the tree. `last` gives so many.

        `through` reads the thread that holds that message, and leaves the active one as it is.
        """
        if last is not None:
            _LAST("last", last)
        with self._view() as session:
            if all_branches:
                return session.tree()[-(last or 0) :]
            leaf = session.leaf
            if through is not None and not session.is_active(session.known_node(through)):
                leaf = sessions.end_through(session, through)
            if leaf is None:
                return []
            return session.thread(leaf.id, from_depth=max(leaf.depth + 1 - last, 0) if last else 0)

    def versions(self, message: Message) -> list[str]:
        """The ids of all messages that stand in a message's place, oldest first."""
        with self._view() as session:
            return session.versions(message)

    def obstacle(self, question: Message) -> str | None:
        """What must be mended before a queued question is answered. An outage is no obstacle."""
        return self._engine().obstacle(question.id) if question.status == "queued" else None

    def citations(self, message: Message) -> list[Chunk]:
        """The passages that a stored reply was given, less any that have been removed since."""
        return self._cite(self.id, message.chunk_ids)

    def mark(self, message: Message) -> Mark | None:
        """How the answer in one of the learner's messages stands now."""
        return self._desk().mark_of(message.id) if message.role == "user" else None

    def question(self, message: Message) -> Question | None:
        """The stored question that is open after a reply, unless it has been removed since."""
        return self._desk().question(message.asked)

    def delivery(self, ids: Iterable[str] | None = None) -> dict[str, Delivery]:
        """For each message's id, or each of these, whether the server is known to hold it."""
        with self._view() as session:
            return session.delivery(ids)

    def branches(self) -> list[Message]:
        """The last message of each branch, oldest first."""
        tree = self.messages(all_branches=True)
        parents = {each.parent_id for each in tree}
        return [each for each in tree if each.id not in parents]

    def branch(self, message_id: str) -> None:
        """End the active thread at a message, so that the next one starts a branch there."""
        with self._edit() as session:
            session.move_leaf(session.known_node(message_id))

    def switch(self, message_id: str) -> None:
        """Open a branch through a message. Other devices follow only once it is written in.

        It is the one that was last open here; or the newest, if the message is in the open one.
        """
        with self._edit() as session:
            session.look_at(sessions.end_through(session, message_id))

    def checkpoint(self, name: str) -> None:
        """Give a name to the end of the active thread."""
        with self._edit() as session:
            if session.leaf is None:
                raise InvalidInput("There is nothing to checkpoint yet. Send a message first.")
            session.set_field(_named(CHECKPOINT, name), session.leaf.id)

    def checkpoints(self) -> dict[str, str]:
        """Message ids by checkpoint name."""
        return self._read(CHECKPOINT)

    def restore(self, name: str) -> None:
        """Go back to a checkpoint. What came after it stays, as a branch."""
        known = self.checkpoints()
        if name not in known:
            raise NotFound(f"No checkpoint {name!r}. There are: {', '.join(known) or 'none'}.")
        self.branch(known[name])

    # Settings, pins and memory

    def save(self) -> None:
        """Store the session and this handle's settings now, and not with its next write."""
        with self._edit() as session:
            if not session.generations():
                session.set_field(CREATED, True)

    def pin(self, name: str, text: str) -> None:
        """Keep a note in every prompt. Pinning a name again replaces it."""
        self._set(_named(PIN, name), check_text("pin", text))

    def pin_file(self, path: str | os.PathLike[str]) -> None:
        """Pin a text file as it is now, under its name."""
        self.pin(Path(path).name, read_text(Path(path).expanduser()))

    def unpin(self, name: str) -> None:
        known = self.pins()
        if name not in known:
            raise NotFound(f"No pin {name!r}. There are: {', '.join(known) or 'none'}.")
        self._set(PIN + name, None)

    def pins(self) -> dict[str, str]:
        return self._read(PIN)

    def rename(self, title: str) -> None:
        self._set(TITLE, check_name("title", title))

    def metadata(self) -> dict[str, Any]:
        return self._read(METADATA)

    def set_metadata(self, key: str, value: Any) -> None:
        """Set one key to a JSON value, leaving the others alone. None removes it."""
        strategy.check_metadata(key, value)
        self._set(_named(METADATA, key), value)

    def memory_strategy(self) -> dict[str, Any]:
        return strategy.stored(self.metadata().get(strategy.METADATA_KEY)).as_dict()

    def set_memory_strategy(self, value: dict[str, Any]) -> None:
        self._set(METADATA + strategy.METADATA_KEY, strategy.parse(value).as_dict())

    def prerequisite_gaps(self) -> list[str]:
        """The concepts that replies have found missing, each once, in the order found."""
        with self._view() as session:
            return gaps.of_session(session)

    def end_lesson(self) -> None:
        """Make this a plain chat again, with no topic, mode or target."""
        with self._edit() as session:
            lesson.end(session)

    def set_memory(self, on: bool) -> None:
        """Say whether this session draws on the long-term memory and adds its gaps to it."""
        self._set(SWITCH, bool(on))

    @property
    def local_only(self) -> bool:
        with self._view() as session:
            return self._local_only or session.local_only

    def summary(self) -> str | None:
        """The rolling summary of the active thread, if there is one."""
        with self._view() as session:
            found = session.leaf and summary_of(session, session.leaf)
        return found.text if found else None

    def _view(self) -> AbstractContextManager[SessionView]:
        return sessions.view(self._engine().store, self.id)

    @contextmanager
    def _edit(self) -> Iterator[SessionEditor]:
        with sessions.edit(self._engine().store, self.id, local_only=self._local_only) as session:
            self._set_pending(session)
            yield session
        self._pending = {}

    def _set_pending(self, session: SessionEditor) -> None:
        for key, value in self._pending.items():
            session.set_field(key, value)

    def _ask(
        self,
        question: Callable[[SessionEditor], Node],
        text: str | None,
        /,
        idempotency_key: str | None = None,
        **given: Any,
    ) -> ReplyStream:
        engine = self._engine()  # once, since another account may sign in meanwhile
        options = TurnOptions.checked(self._backends, **given)
        if idempotency_key is not None:
            receipt = receipts.Receipt(self.id, idempotency_key, text)
            question = partial(receipt.once, question=question)
            with sessions.view(engine.store, self.id) as seen:
                earlier = receipt.earlier(seen)
            if running := earlier and engine.listen(self.id, earlier.id):
                return running

        def stage(session: SessionEditor) -> Staged:
            self._set_pending(session)
            return engine.journal.stage(session, question(session), options)

        try:
            stream = engine.ask(self.id, stage, local_only=self._local_only)
        except receipts.Repeated as repeated:
            return receipts.replay(repeated, self._completed)
        self._pending = {}
        return stream

    def _completed(self, reply: Reply, message: Message) -> Reply:
        reply = replace(reply, citations=self.citations(message))
        return with_mark(reply, self._desk().mark_of(message.parent_id), self.question(message))

    def _read(self, prefix: str) -> dict[str, Any]:
        with self._view() as session:
            return session.fields(prefix)

    def _set(self, key: str, value: object) -> None:
        with self._edit() as session:
            session.set_field(key, value)


def _named(prefix: str, name: object) -> str:
    return check_name("name", prefix + check_name("name", name))


def _question(text: object) -> dict[str, Any]:
    if not check_text("message", text).strip():
        raise InvalidInput("The message is empty. Type something to send.")
    return {"role": "user", "content": text}
