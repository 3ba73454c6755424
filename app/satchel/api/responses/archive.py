"""Finding earlier responses in the sessions, which are the only place where they are kept.

A response's key is the id of its reply and then that of its session, in hex. A stream must give its
key before there is a reply, so it makes up the first half, and notes in the session what it means.
"""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from satchel import Message, Reply, Satchel
from satchel.api.errors import HttpRefusal
from satchel.api.responses.items import ItemReference, Plain, merged, read_item
from satchel.api.responses.output import output_of
from satchel.api.responses.requests import ResponseRequest
from satchel.base.limits import MAX_NAME_CHARS
from satchel.chat.history import SYSTEM_ROLES
from satchel.chat.reply import stored_reply

INSTRUCTIONS = "instructions"  # the `name` of the system message that holds them

_ID = re.compile(r"[a-z]+_(?P<key>(?P<reply>[0-9a-f]{32})(?P<session>[0-9a-f]+))(_\d+)?")
_WHY_MISSING = "It was made with store=false or in another account, or its session was deleted."


def key_of(session_id: str | None, reply_id: str | None = None) -> str:
    return (reply_id or secrets.token_hex(16)) + (session_id or "").encode().hex()


@dataclass(frozen=True, slots=True)
class StoredResponse:
    key: str
    message: Message

    @property
    def created_at(self) -> int:
        return int(self.message.created_at.timestamp())

    @property
    def reply(self) -> Reply:
        return stored_reply(self.message)


class ResponseArchive:
    """For one request, in which it reads each session once."""

    def __init__(self, app: Satchel) -> None:
        self._app = app
        self._tree = cache(lambda id: {m.id: m for m in app.session(id).messages(True)})
        self._notes = cache(lambda id: app.session(id).metadata())

    def remember(self, key: str, reply: Reply) -> None:
        if reply.id:
            self._app.session(reply.session_id).set_metadata(_note(key), reply.id)

    def response(self, id: str) -> StoredResponse:
        if found := self._find(id, "resp_"):
            return found
        raise HttpRefusal(404, "not_found", f"{_missing('Response', id)} {_WHY_MISSING}")

    def conversation(
        self, body: ResponseRequest, session: str | None
    ) -> tuple[list[Plain], str | None]:
        """All that a request asks to have answered, and the session in which it goes on."""
        sent = [
            self._item(each) if isinstance(each, ItemReference) else each for each in body.input
        ]
        thread = merged(filter(None, sent))
        if body.previous_response_id is not None:
            previous = self._previous(body.previous_response_id)
            thread = merged([*self._history(previous), *thread])
            _check_results(thread, sent)
            session = session or previous.session_id
            if body.store and session == previous.session_id:
                self._go_back_to(previous)
        if body.instructions:
            return [_instructions(body.instructions), *thread], session
        if body.store and (session := session or self._app.sessions.find(thread)):
            # A thread with no system message of its own would be given the session's.
            inherits = any(map(_is_instructions, self._tree(session).values()))
            if inherits and thread and thread[0]["role"] not in SYSTEM_ROLES:
                return [_instructions(""), *thread], session
        return thread, session

    def _previous(self, id: str) -> Message:
        if found := self._find(id, "resp_"):
            return found.message
        cause = f"{_missing('Previous response', id)} {_WHY_MISSING} Send the history as input."
        raise HttpRefusal(400, "previous_response_not_found", cause, "previous_response_id")

    def _history(self, last: Message) -> list[Plain]:
        tree, thread = self._tree(last.session_id), [last]
        while parent := tree.get(thread[-1].parent_id or ""):
            thread.append(parent)
        kept = (each for each in reversed(thread) if not _is_instructions(each))
        return [{"role": each.role, "content": each.content, **each.extra} for each in kept]

    def _go_back_to(self, previous: Message) -> None:
        """A thread finds its place by its words, unless its first question is asked again later."""
        asked = [each for each in self._tree(previous.session_id).values() if each.role == "user"]
        if any(each.content == asked[0].content and each.depth > previous.depth for each in asked):
            self._app.session(previous.session_id).branch(previous.id)

    def _item(self, reference: ItemReference) -> Plain:
        if found := self._find(reference.id, "msg_", "fc_"):
            for item in output_of(found.key, found.reply):
                if item["id"] == reference.id and isinstance(plain := read_item(item), dict):
                    return plain
        cause = f"{_missing('Item', reference.id)} {_WHY_MISSING} Send the item itself."
        raise HttpRefusal(404, "not_found", cause, "input")

    def _find(self, id: str, *prefixes: str) -> StoredResponse | None:
        if id.startswith(prefixes) and (parts := _ID.fullmatch(id)):
            with suppress(ValueError):  # the hex is no session's id
                session = bytes.fromhex(parts["session"]).decode()
                reply_id = self._notes(session).get(_note(parts["key"]), parts["reply"])
                message = self._tree(session).get(str(reply_id))
                if message and message.role == "assistant":
                    return StoredResponse(parts["key"], message)
        return None


def _check_results(thread: list[Plain], sent: list[Plain | None]) -> None:
    calls = [call.get("id") for message in thread for call in message.get("tool_calls") or ()]
    for message in sent:
        if message and message["role"] == "tool" and message["tool_call_id"] not in calls:
            cause = (
                "No tool call found for function call output with call_id "
                f"{message['tool_call_id']}. Use the call_id of a function_call item, not its id."
            )
            raise HttpRefusal(400, "invalid_input", cause, "input")


def _instructions(text: str) -> Plain:
    return {"role": "system", "content": text, "name": INSTRUCTIONS}


def _is_instructions(message: Message) -> bool:
    return message.role == "system" and message.extra.get("name") == INSTRUCTIONS


def _note(key: str) -> str:
    return f"response.{key[:32]}"


def _missing(what: str, id: str) -> str:
    return f"{what} with id {id[:MAX_NAME_CHARS]!r} not found."
