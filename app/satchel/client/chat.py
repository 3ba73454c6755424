"""`Chat`, an application's handle on one session. It checks arguments and hands the work on."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from satchel.chat import branching, recall, repeats, resuming, strategy
from satchel.chat.fields import CHECKPOINT, CREATED, METADATA, PIN, check_metadata, named
from satchel.chat.history import summary_of
from satchel.prompt.material import Chunk
from satchel.chat.options import checked_options
from satchel.chat.reply import ContextReport, Reply
from satchel.chat.stream import ReplyStream
from satchel.base.errors import InvalidInput, NotFound
from satchel.store import delivery, messages, sessions
from satchel.store.delivery import Delivery
from satchel.base.limits import check_message, check_name, check_text, check_time
from satchel.store.messages import Node
from satchel.store.records import Message
from satchel.store.turns import Staged
from satchel.store.writer import Writer
from satchel.base.text import read_text
from satchel.tutor import gaps

if TYPE_CHECKING:
    from satchel.client.account import Device


class Chat:
    """Holds no state of the session, so any number of handles and threads may share one."""

    def __init__(
        self, device: "Callable[[], Device]", id: str, pending: dict[str, object], local_only: bool
    ) -> None:
        self.id = id
        self._device = device
        self._pending = pending  # fields to set with the first write
        self._local_only = local_only
        if local_only:
            # Marked at once, so that no other handle can make the first write a shared one.
            with self._edit() as writer:
                writer.set_field("local_only", True)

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
    ) -> Reply:
        """Store a question and wait for its reply. The arguments are those of `stream`."""
        return self.stream(
            text,
            max_tokens=max_tokens,
            temperature=temperature,
            backend=backend,
            context=context,
            idempotency_key=idempotency_key,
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
    ) -> ReplyStream:
        """Store a question, which is on disk when this returns, and follow its reply.

        `backend` allows only that one. `context` goes beside this question alone, and is never cut.
        A call that repeats an `idempotency_key` stores nothing, and follows the first call's turn.
        The last event is `done`, or else an `error` that `send` would have raised.
        """
        question = _question(text)
        return self._ask(
            lambda writer: branching.follow_up(writer, question),
            text,
            max_tokens=max_tokens,
            temperature=temperature,
            backend=backend,
            context=context,
            idempotency_key=idempotency_key,
        )

    def edit(self, message_id: str, text: str, **options: Any) -> ReplyStream:
        """Ask `text` in place of an earlier question, on a new branch."""
        question = _question(text)
        return self._ask(
            lambda writer: branching.rewrite(writer, message_id, question), text, **options
        )

    def regenerate(self, message_id: str | None = None, **options: Any) -> ReplyStream:
        """Make another reply beside one (by default the last), or answer an open question."""
        return self._ask(lambda writer: branching.asked_again(writer, message_id), None, **options)

    def answer(self, thread: Iterable[Mapping[str, Any]], **options: Any) -> ReplyStream:
        """Reply to a whole conversation, storing only the messages that the session lacks."""
        plains = resuming.checked(thread)
        roles = [plain["role"] for plain in plains]
        if "user" not in roles or roles[-1] not in ("user", "tool"):
            raise InvalidInput("The messages must end with a question, or a tool's result for one.")
        text = messages.text_of(plains[-1].get("content"))
        return self._ask(lambda writer: resuming.graft(writer, plains), text, **options)

    def listen(self) -> ReplyStream | None:
        """Follow the turn in progress from its first event, if there is one."""
        return self._device().engine.listen(self.id)

    def stop(self) -> None:
        """End the turn in progress, keeping its text as interrupted."""
        if stream := self.listen():
            stream.stop()

    def warm(self, *, wait: bool = True, backend: str | None = None) -> None:
        """Do the idle work now: load the model, summarise, trim, and evaluate ahead."""
        device = self._device()
        checked_options(device.config.order, backend=backend)
        idle = device.engine.idle
        (idle.run if wait else idle.schedule)(self.id, backend)

    def context(self, *, backend: str | None = None) -> ContextReport:
        """Where the window of the next turn goes, before its question is added."""
        device = self._device()
        checked_options(device.config.order, backend=backend)
        return device.engine.planner.report(self.id, backend)

    # Messages and branches

    def append(
        self, role: str, content: Any, created_at: datetime | None = None, **extra: Any
    ) -> Message:
        """Store one message, with any further keys such as `tool_calls`. Calls no model."""
        plain = check_message("message", {"role": role, "content": content, **extra})
        if created_at is not None:
            check_time("created_at", created_at)
        with self._edit() as writer:
            if role == "assistant":
                writer.withdraw_queued(writer.leaf)
            added = writer.append(plain, writer.leaf, created_at=created_at)
            return branching.message(writer, added.id)

    def messages(self, all_branches: bool = False) -> list[Message]:
        """The active thread, oldest first; or every message of the tree."""
        with self._device().store.db.read() as conn:
            if all_branches:
                return messages.tree(conn, self.id)
            return messages.thread(conn, sessions.leaf_id(conn, self.id))

    def citations(self, message: Message) -> list[Chunk]:
        """The passages that a stored reply was given, less any that have been removed since."""
        return self._device().engine.planner.passages(self.id, message.chunk_ids)

    def delivery(self) -> dict[str, Delivery]:
        """For each message's id, whether the server is known to hold it."""
        store = self._device().store
        with store.db.read() as conn:
            return delivery.of_session(conn, store.replica, self.id)

    def branches(self) -> list[Message]:
        """The last message of each branch, oldest first."""
        return branching.leaves(self.messages(all_branches=True))

    def branch(self, message_id: str) -> None:
        """End the active thread at a message, so that the next one starts a branch there."""
        with self._edit() as writer:
            writer.move_leaf(branching.node(writer, message_id))

    def switch(self, message_id: str) -> None:
        """Make active the newest branch that runs through a message."""
        with self._edit() as writer:
            writer.move_leaf(branching.newest_below(writer, message_id))

    def checkpoint(self, name: str) -> None:
        """Give a name to the end of the active thread."""
        with self._edit() as writer:
            if writer.leaf is None:
                raise InvalidInput("There is nothing to checkpoint yet. Send a message first.")
            writer.set_field(named(CHECKPOINT, name), writer.leaf.id)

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
        with self._edit() as writer:
            if sessions.current(writer.conn, self.id) is None:
                writer.set_field(CREATED, True)

    def pin(self, name: str, text: str) -> None:
        """Keep a note in every prompt. Pinning a name again replaces it."""
        self._set(named(PIN, name), check_text("pin", text))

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
        self._set(sessions.TITLE, check_name("title", title))

    def metadata(self) -> dict[str, Any]:
        return self._read(METADATA)

    def set_metadata(self, key: str, value: Any) -> None:
        """Set one key to a JSON value, leaving the others alone. None removes it."""
        check_metadata(key, value)
        self._set(named(METADATA, key), value)

    def memory_strategy(self) -> dict[str, Any]:
        return strategy.stored(self.metadata().get(strategy.METADATA_KEY)).as_dict()

    def set_memory_strategy(self, value: dict[str, Any]) -> None:
        self._set(METADATA + strategy.METADATA_KEY, strategy.parse(value).as_dict())

    def prerequisite_gaps(self) -> list[str]:
        """The concepts that replies have found missing, each once, in the order found."""
        with self._device().store.db.read() as conn:
            return gaps.of_session(conn, self.id)

    def set_memory(self, on: bool) -> None:
        """Say whether this session draws on the long-term memory and adds its gaps to it."""
        self._set(recall.SWITCH, bool(on))

    @property
    def local_only(self) -> bool:
        with self._device().store.db.read() as conn:
            return self._local_only or sessions.is_local_only(conn, self.id)

    def summary(self) -> str | None:
        """The rolling summary of the active thread, if there is one."""
        with self._device().store.db.read() as conn:
            leaf = messages.node(conn, self.id, sessions.leaf_id(conn, self.id))
            found = leaf and summary_of(conn, self.id, leaf)
        return found.text if found else None

    @contextmanager
    def _edit(self, device: "Device | None" = None) -> Iterator[Writer]:
        with (device or self._device()).store.edit(self.id, local_only=self._local_only) as writer:
            for key, value in self._pending.items():
                writer.set_field(key, value)
            yield writer
        self._pending = {}

    def _ask(
        self,
        question: Callable[[Writer], Node],
        text: str | None,
        /,
        *,
        idempotency_key: str | None = None,
        **given: Any,
    ) -> ReplyStream:
        device = self._device()  # once, since another account may sign in meanwhile
        options = checked_options(device.config.order, **given)
        key = None if idempotency_key is None else repeats.Key(self.id, idempotency_key, text)

        def stage() -> Staged:
            with self._edit(device) as writer:
                node = key.once(writer, question) if key else question(writer)
                return device.engine.turns.stage(writer, node, options)

        if key:
            with device.store.db.read() as conn:
                earlier = key.earlier(conn)
            if running := earlier and device.engine.listen(self.id, earlier.id):
                return running
        try:
            return device.engine.start(self.id, stage)
        except repeats.Repeated as repeated:
            return repeats.replay(repeated, self.citations)

    def _read(self, prefix: str) -> dict[str, Any]:
        with self._device().store.db.read() as conn:
            return sessions.fields(conn, self.id, prefix)

    def _set(self, key: str, value: object) -> None:
        with self._edit() as writer:
            writer.set_field(key, value)


def _question(text: object) -> dict[str, Any]:
    if not check_text("message", text).strip():
        raise InvalidInput("The message is empty. Type something to send.")
    return {"role": "user", "content": text}
