"""Stand-ins for the other providers, each with the quirks of its published wire format."""

from tests.support.provider import MockProvider, sse


class MockAnthropic(MockProvider):
    chat_path = "/v1/messages"
    prefills = True  # its newest models do not

    def presented_key(self, headers):
        return headers["anthropic-version"] and headers["x-api-key"]

    def wrong_key(self, key):
        return 401, self.error("authentication_error", "invalid x-api-key")

    def pages(self):
        model = {"type": "model", "id": f"{self.model}-dated", "max_input_tokens": self.window}
        return {"/v1/models": {"data": [model]}, f"/v1/models/{self.model}": model}

    def prompt_tokens(self, body):
        texts = [body.get("system", ""), *(block.get("text", "") for block in _blocks(body))]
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
            return None
        return self.error("invalid_request_error", message)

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

    def closing(self, truncated, prompt_tokens, completion_tokens):
        delta = {"stop_reason": "max_tokens" if truncated else "end_turn"}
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


class MockGemini(MockProvider):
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
        if not self.window or prompt_tokens <= self.window:
            return None
        return self.error(
            f"The input token count ({prompt_tokens}) exceeds the maximum number of tokens "
            f"allowed ({self.window})."
        )

    def opening(self, prompt_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 1}
        return [self.chunk({"role": "assistant"}, usage=usage)]

    def closing(self, truncated, prompt_tokens, completion_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
        return [self.chunk({}, "length" if truncated else "stop", usage=usage), b"data: [DONE]\n\n"]

    def error(self, message):
        return [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


class MockOllama(MockProvider):
    """Never refuses a long prompt, and reports its window only while the model is loaded."""

    loaded = True

    def pages(self):
        model = {"name": f"{self.model}:latest", "context_length": self.window}
        return super().pages() | {"/api/ps": {"models": [model] if self.loaded else []}}

    def refusal(self, body, prompt_tokens, max_tokens):
        self.loaded = True


class MockLlamaServer(MockProvider):
    def pages(self):
        return super().pages() | {"/props": {"default_generation_settings": {"n_ctx": self.window}}}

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
