"""`AsyncSatchel`: the same objects for asyncio, with each call on a thread."""

import asyncio
import math
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial, wraps
from typing import Any, Generic, Self, TypeVar

import anyio
import anyio.to_thread

from satchel.base.errors import InvalidInput, SatchelError
from satchel.chat.reply import Event, Reply, ReplyStream
from satchel.client.accounts import KnownAccounts
from satchel.client.app import Satchel
from satchel.client.chat import Chat
from satchel.client.data import Data
from satchel.client.hub import Hub
from satchel.client.models import Models
from satchel.client.packs import Packs
from satchel.client.progress import Progress
from satchel.client.quiz import Quiz
from satchel.client.sessions import Sessions
from satchel.client.sync import Sync
from satchel.client.topics import Topics
from satchel.memory import Memory

T = TypeVar("T")
R = TypeVar("R")

_SERVICES = (
    Data,
    Hub,
    KnownAccounts,
    Memory,
    Models,
    Packs,
    Progress,
    Quiz,
    Sessions,
    Sync,
    Topics,
)


async def _on_thread(work: Callable[[], T]) -> T:
    # Without a limit, or streams that wait for a token would leave no thread to stop them.
    unlimited = anyio.CapacityLimiter(math.inf)
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=unlimited)


class _Held(Generic[T]):
    """Made once, on a thread. A cancellation cannot stop that thread, so it ends the result."""

    def __init__(self, make: Callable[[], T], end: Callable[[T], None]) -> None:
        self.made: T | None = None
        self._make = make
        self._end = end
        self._making = threading.Lock()

    async def use(self, work: Callable[[T], R]) -> R:
        try:
            return await _on_thread(lambda: work(self._get()))
        except asyncio.CancelledError:
            with suppress(SatchelError):  # what could not be made needs no end
                await self.end()
            raise

    async def end(self) -> None:
        with anyio.CancelScope(shield=True):
            await _on_thread(self.end_now)

    def end_now(self) -> None:
        self._end(self._get())

    def _get(self) -> T:
        with self._making:
            if self.made is None:
                self.made = self._make()
            return self.made


class AsyncReplyStream:
    """The events of one turn, which begins when this is first awaited, iterated or entered.

    Cancelling the task stops the turn, and so does leaving an `async with`.
    """

    def __init__(self, start: Callable[[], ReplyStream]) -> None:
        self._turn = _Held(start, ReplyStream.stop)

    @property
    def question_id(self) -> str | None:
        """None until the turn has begun."""
        return self._turn.made.question_id if self._turn.made else None

    def __await__(self) -> Generator[Any, None, Self]:
        """Return when the question is on disk."""
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        return await self._turn.use(lambda _: self)

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def __aiter__(self) -> Self:
        # The cancellation may land in the body of the loop, where no call of ours would see it.
        if task := asyncio.current_task():
            task.add_done_callback(self._stop_if_cancelled)
        return self

    async def __anext__(self) -> Event:
        event = await self._turn.use(lambda stream: next(stream, None))
        if (event is None or event.type == "done") and (task := asyncio.current_task()):
            task.remove_done_callback(self._stop_if_cancelled)
        if event is None:
            raise StopAsyncIteration
        return event

    async def reply(self) -> Reply:
        """Wait for the end of the turn, and return its reply or raise its error."""
        return await self._turn.use(ReplyStream.reply)

    async def stop(self) -> None:
        """End the turn, and return once the text so far is stored as interrupted."""
        await self._turn.end()

    def _stop_if_cancelled(self, task: asyncio.Task[Any]) -> None:
        if task.cancelled() and self._turn.made:
            task.get_loop().run_in_executor(None, self._turn.end_now)


class _Awaited(Generic[T]):
    """Has the public names of the object that it wraps, with each method made a coroutine."""

    def __init__(self, blocking: T) -> None:
        self._blocking = blocking

    @property
    def blocking(self) -> T:
        """The plain object, for code that runs on a thread of its own."""
        return self._blocking

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.blocking, name)
        if not callable(found):
            return _outward(found)

        @wraps(found)
        async def call(*args: Any, **options: Any) -> Any:
            return _outward(await _on_thread(partial(found, *args, **options)))

        return call


def _outward(value: object) -> object:
    if isinstance(value, ReplyStream):
        return AsyncReplyStream(lambda: value)
    return _Awaited(value) if isinstance(value, _SERVICES) else value


def _streamed(method: Callable[..., ReplyStream]) -> Callable[..., AsyncReplyStream]:
    @wraps(method)
    def begin(self: _Awaited[object], /, *args: Any, **options: Any) -> AsyncReplyStream:
        return AsyncReplyStream(partial(method, self.blocking, *args, **options))

    return begin


class AsyncChat(_Awaited[Chat]):
    stream = _streamed(Chat.stream)
    start = _streamed(Chat.start)
    edit = _streamed(Chat.edit)
    regenerate = _streamed(Chat.regenerate)
    answer = _streamed(Chat.answer)
    improve = _streamed(Chat.improve)

    async def send(self, text: str, **options: Any) -> Reply:
        """As `Chat.send`. Cancelling it stops the turn, and keeps the question."""
        return await self.stream(text, **options).reply()


class AsyncSatchel(_Awaited[Satchel]):
    """Takes the arguments of `Satchel`, and is open inside its `async with`."""

    answer = _streamed(Satchel.answer)

    def __init__(self, *args: Any, **options: Any) -> None:
        self._open = partial(Satchel, *args, **options)
        self._app = _Held(self._open, Satchel.close)

    @property
    def blocking(self) -> Satchel:
        if self._app.made is None:
            raise InvalidInput("This AsyncSatchel is not open. Use it inside `async with`.")
        return self._app.made

    def session(self, id: str | None = None, **options: Any) -> AsyncChat:
        """As `Satchel.session`. Not a coroutine, so that calls can be chained to it."""
        return AsyncChat(self.blocking.session(id, **options))

    async def __aenter__(self) -> Self:
        return await self._app.use(lambda _: self)

    async def __aexit__(self, *_: object) -> None:
        await self._app.end()
        self._app = _Held(self._open, Satchel.close)
