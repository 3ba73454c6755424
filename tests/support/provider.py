"""A stand-in for a cloud provider: OpenAI's chat API on a real loopback socket."""

import contextlib
import itertools
import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN_PAGE = b"<!doctype html><title>Guest Wi-Fi</title><form>Please sign in</form>"

_CALL_NUMBERS = itertools.count(1)


@dataclass
class Call:
    """A tool call for a mock to make."""

    name: str
    arguments: dict | str = field(default_factory=dict)  # a string is sent as it is
    id: str = field(default_factory=lambda: f"call_mock{next(_CALL_NUMBERS)}")

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    @property
    def fragments(self):
        return re.findall(r".{1,7}", self.text, re.DOTALL)


class MockProvider:
    """Every attribute may be changed while it runs.

    reply       the answer, or a function of the request's JSON body; a token is a word.
                An answer is a text, a `Call`, or a list of both
    ending      the finish reason, in place of the usual one
    window      enforced with the provider's overflow error; OpenAI itself never reports it
    tokenize    how many tokens a text costs in a prompt
    api_key     required as the bearer token, when set
    delay       seconds between tokens
    fault       None, "500", "hang", "login_page", "cut" (mid-stream) or "no_finish"
    hold_after  after that many tokens (0: before the headers), wait for `release`
    refusals    (status, headers, body) answers for the next chat calls, used up in order
    requests    the JSON bodies of the chat calls so far, with their tools and other controls
    """

    prefix = "/v1"
    chat_path = "/v1/chat/completions"
    model = "mock-model"
    content_type = "text/event-stream"

    def __init__(
        self, reply="Hello from the provider.", *, window=None, api_key=None, delay=0.0, tls=None
    ):
        self.reply = reply
        self.window = window
        self.tokenize = lambda text: -(-len(text.encode("utf-8", "surrogatepass")) // 4)
        self.api_key = api_key
        self.delay = delay
        self.tls = tls  # a server's SSLContext
        self.ending = None
        self.fault = None
        self.hold_after = None
        self.refusals = []
        self.requests = []
        self.holding = threading.Event()  # a reply has reached `hold_after`
        self.abandoned = threading.Event()  # a client hung up on a held reply
        self.port = 0
        self._released = threading.Event()
        self._server = None

    @property
    def base_url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}{self.prefix}"

    def start(self):
        self._server = _Server(self)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Refuse new connections and cut the open ones."""
        server, self._server = self._server, None
        if server:
            server.cut_off()

    def release(self):
        """Let held replies go on, and hold no more until `hold_after` is set again."""
        self.hold_after = None
        released, self._released = self._released, threading.Event()
        released.set()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    # The wire format, which other providers' mocks override.

    def presented_key(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    def wrong_key(self, key):
        message = f"Incorrect API key provided: {key}."
        return 401, {"error": {"message": message, "code": "invalid_api_key"}}

    def pages(self):
        """The JSON answer to each GET."""
        return {f"{self.prefix}/models": {"object": "list", "data": [{"id": self.model}]}}

    def lookups(self):
        """The JSON answer to each POST that is not a chat."""
        return {}

    def max_tokens(self, body):
        return body.get("max_completion_tokens") or body.get("max_tokens") or 0

    def prompt_tokens(self, body):
        texts = [each.get("content") or "" for each in body["messages"]]
        texts += [json.dumps(tool) for tool in body.get("tools", ())]
        return 3 + sum(4 + self.tokenize(text) for text in texts)

    def refusal(self, body, prompt_tokens, max_tokens):
        """The body of a 400, if this request earns one."""
        if len(body.get("stop", ())) > 4:
            message = "Invalid 'stop': array too long. Expected an array with maximum length 4."
            return {"error": {"message": message, "code": "array_above_max_length"}}
        if not self.window or prompt_tokens + max_tokens <= self.window:
            return None
        message = (
            f"This model's maximum context length is {self.window} tokens. However, you requested "
            f"{prompt_tokens + max_tokens} tokens ({prompt_tokens} in the messages, {max_tokens} "
            "in the completion). Please reduce the length of the messages or completion."
        )
        kind = {"type": "invalid_request_error", "code": "context_length_exceeded"}
        return {"error": {"message": message, "param": "messages", **kind}}

    def opening(self, prompt_tokens):
        return [self.chunk({"role": "assistant", "content": ""})]

    def token(self, text):
        return self.chunk({"content": text})

    def call(self, index, call):
        """The chunks of one call. Each counts as a token."""
        head = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        parts = [head, *({"function": {"arguments": text}} for text in call.fragments)]
        return [self.chunk({"tool_calls": [{"index": index, **part}]}) for part in parts]

    def closing(self, reason, prompt_tokens, completion_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
        return [
            self.chunk({}, reason),
            sse({"choices": [], "usage": usage}),
            b"data: [DONE]\n\n",
        ]

    def chunk(self, delta, finish_reason=None, **extra):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return sse({"object": "chat.completion.chunk", "choices": [choice], **extra})


def sse(data, event=None):
    name = f"event: {event}\n" if event else ""
    # Unescaped, as providers send it: U+2028 then arrives raw in the middle of a line.
    text = f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n"
    return text.encode("utf-8", "backslashreplace")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, provider):
        super().__init__(("127.0.0.1", provider.port), _Handler)
        if provider.tls:
            self.socket = provider.tls.wrap_socket(self.socket, server_side=True)
        self.provider = provider
        self.stopped = threading.Event()
        self._connections = []

    def process_request(self, request, client_address):
        self._connections.append(request)
        super().process_request(request, client_address)

    def cut_off(self):
        self.shutdown()
        self.server_close()
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.stopped.set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.provider = self.server.provider
        with contextlib.suppress(ConnectionError):
            self.handle_one_request()

    def log_message(self, *_):
        pass

    def do_GET(self):
        if not self._turned_away():
            self._page(self.provider.pages().get(self.path.partition("?")[0]))

    def do_POST(self):
        provider = self.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (path := self.path.partition("?")[0]) != provider.chat_path:
            self._page(provider.lookups().get(path))
            return
        provider.requests.append(body)
        if self._turned_away():
            return
        prompt_tokens = provider.prompt_tokens(body)
        max_tokens = provider.max_tokens(body)
        if provider.refusals:
            status, headers, refusal = provider.refusals.pop(0)
            self._answer(status, refusal, headers)
        elif refusal := provider.refusal(body, prompt_tokens, max_tokens):
            self._answer(400, refusal)
        else:
            self._stream(body, prompt_tokens, max_tokens)

    def _page(self, page):
        self._answer(200 if page else 404, page or {"error": {"message": "Not found"}})

    def _turned_away(self):
        provider = self.provider
        key = provider.presented_key(self.headers)
        if provider.fault == "hang":
            self.server.stopped.wait()
        elif provider.fault == "500":
            self._answer(500, {"error": {"message": "The server had an error."}})
        elif provider.fault == "login_page":
            self._answer(200, LOGIN_PAGE, {"Content-Type": "text/html"})
        elif provider.api_key and key != provider.api_key:
            self._answer(*provider.wrong_key(key))
        else:
            return False
        return True

    def _stream(self, body, prompt_tokens, max_tokens):
        provider, fault = self.provider, self.provider.fault
        reply = provider.reply(body) if callable(provider.reply) else provider.reply
        parts = reply if isinstance(reply, list) else [reply]
        calls = [part for part in parts if isinstance(part, Call)]
        text = "".join(part for part in parts if isinstance(part, str))
        tokens = [provider.token(word) for word in re.findall(r"\s*\S+|\s+", text)]
        tokens += [chunk for pair in enumerate(calls) for chunk in provider.call(*pair)]
        sent = tokens[: max_tokens or None]
        reason = "length" if len(sent) < len(tokens) else "tool_calls" if calls else "stop"
        if fault == "cut":
            sent = sent[: max(1, len(sent) // 2)]
        self._hold(0)
        self._head(200, {"Content-Type": provider.content_type, "Transfer-Encoding": "chunked"})
        self._write(*provider.opening(prompt_tokens))
        for count, token in enumerate(sent, 1):
            self.server.stopped.wait(provider.delay)
            self._write(token)
            self._hold(count)
        if fault == "cut":
            return
        if fault != "no_finish":
            self._write(*provider.closing(provider.ending or reason, prompt_tokens, len(sent)))
        self._write(b"")

    def _hold(self, tokens_sent):
        provider, released = self.provider, self.provider._released
        if provider.hold_after != tokens_sent:
            return
        provider.holding.set()
        self.connection.settimeout(0.01)
        while not released.is_set():
            with contextlib.suppress(TimeoutError):
                if not self.connection.recv(1):
                    provider.abandoned.set()
                    raise ConnectionAbortedError
        self.connection.settimeout(None)

    def _answer(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        self._head(status, usual | (headers or {}))
        self.wfile.write(content)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _write(self, *chunks):
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
