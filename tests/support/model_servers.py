"""The real Ollama and llama-server, on loopback, serving the small model."""

import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.postgres import free_port
from tests.support.waiting import eventually

# The small model's own template has no place for tools, so these add one.
OLLAMA_TOOL_TEMPLATE = """\
{{ if .Tools }}<|im_start|>system
Tools: {{ .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<call>{{ range .ToolCalls }}\
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</call>{{ end }}\
<|im_end|>
{{ end }}<|im_start|>assistant
"""
JINJA_TOOL_TEMPLATE = """\
{% if tools %}<|im_start|>system
Tools: {{ tools | tojson }}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def program(name, variable):
    found = os.environ.get(variable) or shutil.which(name)
    return found or pytest.skip(f"{name} is neither on PATH nor named by {variable}")


@contextmanager
def _listening(command, port, ready_path, env=None):
    def ready():
        assert process.poll() is None, f"{command[0]} did not start"
        with suppress(httpx.TransportError):
            return client.get(ready_path).is_success

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, env=env, **quiet) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client,
    ):
        try:
            eventually(ready, 120)
            yield client
        finally:
            process.terminate()


def llama_server(model_file, *flags):
    """Gives an HTTP client of the server."""
    port = free_port()
    command = [program("llama-server", "SATCHEL_LLAMA_SERVER"), "--model", model_file]
    command += ["--port", str(port), "--threads", "1", "--no-warmup", *flags]
    return _listening(command, port, "/health")


@contextmanager
def ollama(model_file, folder):
    """Gives an HTTP client of a server with the models `small` and `caller`, which takes tools."""
    command, port = [program("ollama", "SATCHEL_OLLAMA"), "serve"], free_port()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "128",
    }
    with _listening(command, port, "/api/version", env) as client:
        with model_file.open("rb") as file:
            digest = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
            file.seek(0)
            client.post(f"/api/blobs/{digest}", content=file).raise_for_status()
        small = {"files": {"small.gguf": digest}, "parameters": {"num_thread": 1}, "stream": False}
        for own in ({"model": "small"}, {"model": "caller", "template": OLLAMA_TOOL_TEMPLATE}):
            client.post("/api/create", json=small | own).raise_for_status()
        yield client
