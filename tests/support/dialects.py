"""Stand-ins for the other providers, each with the quirks of its published wire format."""

import json
import re

from tests.support.provider import MockProvider, sse


class MockAnthropic(MockProvider):
    chat_path = "/v1/messages"
    prefills = True  # its newest models do not
    thinking = ("adaptive", "disabled")  # the types that its model takes

    def presented_key(self, headers):
        return headers["anthropic-version"] and headers["x-api-key"]

    def wrong_key(self, key):
        return 401, self.error("authentication_error", "invalid x-api-key")

    def pages(self):
        model = {"type": "model", "id": f"{self.model}-dated", "max_input_tokens": self.window}
        return {"/v1/models": {"data": [model]}, f"/v1/models/{self.model}": model}

    def prompt_tokens(self, body):
        texts = [body.get("system", ""), *(block.get("text", "") for block in _blocks(body))]
        texts += [json.dumps(tool) for tool in body.get("tools", ())]
        return sum(4 + self.tokenize(text) for text in texts)

    def refusal(self, body, prompt_tokens, max_tokens):
        roles = [turn["role"] for turn in body["messages"]]
        if roles != (["user", "assistant"] * len(roles))[: len(roles)]:
            message = 'messages: roles must alternate between "user" and "assistant"'
        elif any(not block.get("text", "x").strip() for block in _blocks(body)):
            message = "messages: text content blocks must contain non-whitespace text"
        elif roles[-1] == "assistant" and not self.prefills:
            message = "This model does not support assistant message prefill."
        elif roles[-1] == "assistant" and _blocks(body)[-1].get("text", "x")[-1].isspace():
            message = "messages: final assistant content cannot end with trailing whitespace"
        elif self.window and prompt_tokens > self.window:
            message = f"prompt is too long: {prompt_tokens} tokens > {self.window} maximum"
        else:
            message = _tool_fault(body) or self._thinking_fault(body)
        return message and self.error("invalid_request_error", message)

    def _thinking_fault(self, body):
        kind = body.get("thinking", {}).get("type")
        if kind and kind not in self.thinking:
            if kind == "adaptive":
                return "adaptive thinking is not supported on this model"
            return f'"thinking.type.{kind}" is not supported for this model.'
        if kind in ("adaptive", "enabled") and body.get("temperature", 1) != 1:
            return "`temperature` may only be set to 1 when thinking is enabled."
        if kind == "enabled" and not 1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"]:
            return "`max_tokens` must be greater than `thinking.budget_tokens`."
        if kind == "enabled" and body.get("tool_choice", {}).get("type") in ("any", "tool"):
            return "Thinking may not be enabled when tool_choice forces tool use."
        return None

    def opening(self, prompt_tokens):
        usage = {
            "input_tokens": prompt_tokens - 2,
            "cache_read_input_tokens": 2,
            "output_tokens": 1,
        }
        return [
            self.event("message_start", message={"role": "assistant", "usage": usage}),
            self.event("content_block_start", index=0, content_block={"type": "text", "text": ""}),
            self.event("ping"),
        ]

    def token(self, text):
        return self.event(
            "content_block_delta", index=0, delta={"type": "text_delta", "text": text}
        )

    def call(self, index, call):
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": t} for t in ["", *call.fragments]]
        return [
            self.event("content_block_start", index=index + 1, content_block=block),
            *(self.event("content_block_delta", index=index + 1, delta=each) for each in deltas),
        ]

    def closing(self, reason, prompt_tokens, completion_tokens):
        spellings = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
        delta = {"stop_reason": spellings.get(reason, reason)}
        usage = {"input_tokens": None, "output_tokens": completion_tokens}
        return [
            self.event("content_block_stop", index=0),
            self.event("message_delta", delta=delta, usage=usage),
            self.event("message_stop"),
        ]

    def event(self, kind, **fields):
        return sse({"type": kind, **fields}, kind)

    def error(self, kind, message):
        return {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(body):
    return [block for turn in body["messages"] for block in turn["content"]]


def _tool_fault(body):
    ids = [block["id"] for block in _blocks(body) if block["type"] == "tool_use"]
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]+", id) for id in ids):
        return "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
    if len(set(ids)) < len(ids):
        return "`tool_use` ids must be unique"
    asked = []
    for turn in body["messages"]:
        results = [block.get("tool_use_id") for block in turn["content"]]
        if set(results[: len(asked)]) != set(asked) or any(results[len(asked) :]):
            return "`tool_use` ids were found without `tool_result` blocks immediately after"
        asked = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]
    if not all(stop.strip() for stop in body.get("stop_sequences", ())):
        return "stop_sequences: each stop sequence must contain non-whitespace"
    return None


class MockGemini(MockProvider):
    """Sends each call whole and without an index, and counts its `thoughts` only in the total."""

    thoughts = 0
    signature = "c2lnbmVk"
    prefix = "/v1beta/openai"
    chat_path = "/v1beta/openai/chat/completions"

    def presented_key(self, headers):
        return headers["x-goog-api-key"] or super().presented_key(headers)

    def wrong_key(self, key):
        return 400, self.error("API key not valid. Please pass a valid API key.")

    def pages(self):
        return {
            f"{self.prefix}/models": {"data": [{"id": f"models/{self.model}"}]},
            f"/v1beta/models/{self.model}": {"inputTokenLimit": self.window},
        }

    def refusal(self, body, prompt_tokens, max_tokens):
        if unknown := {"seed", "parallel_tool_calls"} & set(body):
            name = unknown.pop()
            return self.error(
                f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
            )
        firsts = [each["tool_calls"][0] for each in body["messages"] if "tool_calls" in each]
        if not all("extra_content" in call for call in firsts):
            return self.error("Function call is missing a thought_signature in functionCall parts.")
        if not self.window or prompt_tokens <= self.window:
            return None
        return self.error(
            f"The input token count ({prompt_tokens}) exceeds the maximum number of tokens "
            f"allowed ({self.window})."
        )

    def opening(self, prompt_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 1}
        return [self.chunk({"role": "assistant"}, usage=usage)]

    def call(self, index, call):
        whole = {"id": "", "function": {"name": call.name, "arguments": call.text}}
        if index == 0:
            whole["extra_content"] = {"google": {"thought_signature": self.signature}}
        return [self.chunk({"tool_calls": [whole]})]

    def closing(self, reason, prompt_tokens, completion_tokens):
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens + self.thoughts,
        }
        reason = "stop" if reason == "tool_calls" else reason
        return [self.chunk({}, reason, usage=usage), b"data: [DONE]\n\n"]

    def error(self, message):
        return [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


class MockOllama(MockProvider):
    """Its compatible route alone. That never refuses a long prompt, and loads at `window`."""

    loaded = True
    shown = None  # the answer of /api/show

    def pages(self):
        model = {"name": f"{self.model}:latest", "context_length": self.window}
        return super().pages() | {"/api/ps": {"models": [model] if self.loaded else []}}

    def lookups(self):
        return {"/api/show": self.shown}

    def refusal(self, body, prompt_tokens, max_tokens):
        self.loaded = not (self.shown or {}).get("remote_host")

    def call(self, index, call):
        whole = {"index": 0, "function": {"name": call.name, "arguments": call.text}}
        return [self.chunk({"tool_calls": [whole]})]


class MockNativeOllama(MockOllama):
    """Its own route, for the hosted and thinking models that the real one here cannot run."""

    chat_path = "/api/chat"
    content_type = "application/x-ndjson"

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.shown = {"model_info": {"qwen3.context_length": 40960}}

    def max_tokens(self, body):
        return body["options"]["num_predict"]

    def opening(self, prompt_tokens):
        return []

    def token(self, text):
        return self.line({"content": text})

    def call(self, index, call):
        function = {"index": index, "name": call.name, "arguments": json.loads(call.text or "{}")}
        return [self.line({"tool_calls": [{"id": call.id, "function": function}]})]

    def closing(self, reason, prompt_tokens, completion_tokens):
        counts = {"prompt_eval_count": prompt_tokens, "eval_count": completion_tokens}
        reason = "stop" if reason == "tool_calls" else reason
        return [self.line({}, done=True, done_reason=reason, **counts)]

    def line(self, message, **fields):
        message = {"role": "assistant", "content": ""} | message
        return json.dumps({"message": message, "done": False} | fields).encode() + b"\n"


class MockLlamaServer(MockProvider):
    takes_tools = True

    def pages(self):
        props = {
            "default_generation_settings": {"n_ctx": self.window},
            "chat_template_caps": {"supports_tools": self.takes_tools},
        }
        return super().pages() | {"/props": props}

    def refusal(self, body, prompt_tokens, max_tokens):
        if not self.window or prompt_tokens < self.window:
            return None
        message = "the request exceeds the available context size, try increasing it"
        sizes = {"n_prompt_tokens": prompt_tokens, "n_ctx": self.window}
        return {"error": {"message": message, "type": "exceed_context_size_error", **sizes}}


class MockVllm(MockProvider):
    def pages(self):
        return {"/v1/models": {"data": [{"id": self.model, "max_model_len": self.window}]}}

    def refusal(self, body, prompt_tokens, max_tokens):
        if not self.window or prompt_tokens + max_tokens <= self.window:
            return None
        message = (
            f"This model's maximum context length is {self.window} tokens and your request has "
            f"{prompt_tokens} input tokens."
        )
        return {"object": "error", "message": message, "type": "BadRequestError", "code": 400}


MOCKS = {
    "openai": MockProvider,
    "anthropic": MockAnthropic,
    "gemini": MockGemini,
    "ollama": MockOllama,
    "llama-server": MockLlamaServer,
    "vllm": MockVllm,
}
