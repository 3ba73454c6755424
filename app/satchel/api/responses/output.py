"""A reply as a response, and as the events that lead up to one."""

import itertools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from satchel import Reply
from satchel.api.errors import Problem
from satchel.api.openai_turns import ClientDelta
from satchel.base.model_names import AUTO

Json = dict[str, Any]


def output_of(key: str, reply: Reply) -> list[Json]:
    """Each item's id holds the response's key, so that a reference to it can be followed."""
    items = [_written(key, "reasoning", reply.reasoning, "completed")] if reply.reasoning else []
    if reply.text or not reply.tool_calls:
        items.append(_written(key, "text", reply.text, _status(reply)))
    for number, call in enumerate(reply.tool_calls):
        head = {"type": "function_call", "id": f"fc_{key}_{number}", "status": "completed"}
        items.append({**head, "call_id": call["id"], **call["function"]})
    return items


@dataclass(frozen=True, slots=True)
class ResponseForm:
    key: str
    echo: Mapping[str, object]  # of the request
    created_at: int = field(default_factory=lambda: int(time.time()))

    def blank(self, backend: str | None) -> Json:
        head = {"id": f"resp_{self.key}", "object": "response", "created_at": self.created_at}
        unknown = dict.fromkeys(["error", "incomplete_details", "usage"])
        state = {"status": "in_progress", "model": backend or AUTO, "output": []}
        return {**head, **state, **unknown, **self.echo}

    def finished(self, reply: Reply) -> Json:
        cut = {"reason": "max_output_tokens"} if reply.status == "truncated" else None
        return self.blank(reply.backend) | {
            "status": _status(reply),
            "incomplete_details": cut,
            "output": output_of(self.key, reply),
            "usage": _usage(reply),
            **({"notices": reply.notices} if reply.notices else {}),
        }


class ResponseEvents:
    """One item is open at a time, and is done before the next is added."""

    def __init__(self, form: ResponseForm, backend: str | None) -> None:
        self._form = form
        self._backend = backend
        self._numbers = itertools.count()
        self._done: list[Json] = []
        self._open: str | None = None  # the kind of the deltas that are being sent
        self._pieces: list[str] = []

    def opening(self) -> Iterator[Json]:
        for name in ("created", "in_progress"):
            yield self._event(name, response=self._form.blank(self._backend))

    def writing(self, delta: ClientDelta) -> Iterator[Json]:
        if delta.kind != self._open:
            if self._open:
                yield from self._end(self._item("completed"))
            self._open, self._pieces = delta.kind, []
            yield from self._add(self._item("in_progress"))
        self._pieces.append(delta.text)
        item = _written(self._form.key, delta.kind, "", "in_progress")
        yield self._text_event("delta", item, delta=delta.text)

    def closing(self, reply: Reply) -> Iterator[Json]:
        response = self._form.finished(reply)
        final = {item["id"]: item for item in response["output"]}
        if self._open:
            item = self._item("completed")
            yield from self._end(final.get(item["id"], item))
        sent = {item["id"] for item in self._done}
        for item in final.values():
            if item["id"] not in sent:
                yield from self._add(item)
                yield from self._all_at_once(item)
                yield from self._end(item)
        yield self._event(response["status"], response=response | {"output": self._done})

    def failing(self, problem: Problem) -> Iterator[Json]:
        """Without the nested `error`, the openai package would end its stream and not raise."""
        told = {"code": problem.code, "message": problem.message, "param": problem.param}
        yield {"type": "error", "sequence_number": next(self._numbers), **told, "error": told}
        state = {
            "status": "failed",
            "error": {"code": "server_error", "message": problem.message},
            "output": [*self._done, self._item("incomplete")] if self._open else self._done,
        }
        yield self._event("failed", response=self._form.blank(self._backend) | state)

    def _item(self, status: str) -> Json:
        return _written(self._form.key, self._open, "".join(self._pieces), status)

    def _add(self, item: Json) -> Iterator[Json]:
        empty: Json = {"content": []} if "content" in item else {"arguments": ""}
        yield self._item_event("output_item.added", item=item | empty | {"status": "in_progress"})
        for part in item.get("content", ()):
            yield self._part_event("content_part.added", item, part=part | {"text": ""})

    def _all_at_once(self, item: Json) -> Iterator[Json]:
        if "content" not in item:
            yield self._call_event("delta", item, delta=item["arguments"])
        elif text := item["content"][0]["text"]:
            yield self._text_event("delta", item, delta=text)

    def _end(self, item: Json) -> Iterator[Json]:
        if "content" in item:
            (part,) = item["content"]
            yield self._text_event("done", item, text=part["text"])
            yield self._part_event("content_part.done", item, part=part)
        else:
            yield self._call_event("done", item, arguments=item["arguments"])
        yield self._item_event("output_item.done", item=item)
        self._done.append(item)

    def _text_event(self, step: str, item: Json, **fields: object) -> Json:
        if item["type"] == "reasoning":
            return self._part_event(f"reasoning_text.{step}", item, **fields)
        return self._part_event(f"output_text.{step}", item, **fields, logprobs=[])

    def _call_event(self, step: str, item: Json, **fields: object) -> Json:
        return self._item_event(f"function_call_arguments.{step}", item_id=item["id"], **fields)

    def _part_event(self, name: str, item: Json, **fields: object) -> Json:
        return self._item_event(name, item_id=item["id"], content_index=0, **fields)

    def _item_event(self, name: str, **fields: object) -> Json:
        return self._event(name, output_index=len(self._done), **fields)

    def _event(self, name: str, **fields: object) -> Json:
        return {"type": f"response.{name}", "sequence_number": next(self._numbers), **fields}


def _written(key: str, kind: str | None, text: str, status: str) -> Json:
    if kind == "reasoning":
        head: Json = {"type": "reasoning", "id": f"rs_{key}", "summary": []}
        part: Json = {"type": "reasoning_text", "text": text}
    else:
        head = {"type": "message", "id": f"msg_{key}", "role": "assistant"}
        part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    return {**head, "status": status, "content": [part]}


def _status(reply: Reply) -> str:
    return "completed" if reply.status == "complete" else "incomplete"


def _usage(reply: Reply) -> Json:
    read, written = reply.context.prompt_tokens, reply.completion_tokens or 0
    cache = {"cached_tokens": reply.context.cached_tokens, "cache_write_tokens": 0}
    return {
        "input_tokens": read,
        "input_tokens_details": cache,
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }
